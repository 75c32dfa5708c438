// Keeps unsaved form input while the tab is open, and stops Back and reload from resending or showing stale
// forms.
{
  // A value like this may be an API key, which is never stored.
  const KEY_LIKE = /[A-Za-z0-9]{20}|\bsk[-_]/;

  /** @typedef {HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement} Control */
  /** @param {Element} field @returns {Control[]} */
  const controls = (field) => [...field.querySelectorAll("input"), ...field.querySelectorAll("select"), ...field.querySelectorAll("textarea")];
  /** @param {ParentNode} within */
  const fields = (within) => [...within.querySelectorAll("[data-draft]:not(:disabled)")];
  /** @param {Element} field */
  const name = (field) => `draft:${field.getAttribute("data-draft")}`;

  /** @param {Control} control */
  const isEdited = (control) => {
    if (control instanceof HTMLSelectElement) {
      return control.selectedIndex !== Math.max(0, [...control.options].findIndex((option) => option.defaultSelected));
    }
    return control.value !== control.defaultValue || (control instanceof HTMLInputElement && control.checked !== control.defaultChecked);
  };

  /**
   * Stores a field's draft. Hidden controls are included, since one holds the value from before the edit.
   * @param {Element} field
   */
  const keep = (field) => {
    const isUnsaved = field.hasAttribute("data-changed") || controls(field).some(isEdited);
    field.classList.toggle("unsaved", isUnsaved);
    const state = controls(field).map((control) => [control.value, "checked" in control && control.checked]);
    if (isUnsaved && !controls(field).some((control) => KEY_LIKE.test(control.value))) {
      sessionStorage.setItem(name(field), JSON.stringify(state));
    } else {
      sessionStorage.removeItem(name(field));
    }
  };

  /** @param {Element} field */
  const restore = (field) => {
    const state = field.hasAttribute("data-changed") ? null : JSON.parse(sessionStorage.getItem(name(field)) ?? "null");
    if (state?.length === controls(field).length) {
      controls(field).forEach((control, index) => {
        control.value = state[index][0];
        if ("checked" in control) control.checked = state[index][1];
      });
    }
    keep(field);
  };

  /** @param {ParentNode} form */
  const drop = (form) => fields(form).forEach((field) => sessionStorage.removeItem(name(field)));

  addEventListener("DOMContentLoaded", () => {
    // The answer to a form takes the address of the form's page, so that Back and reload send nothing again.
    if ("posted" in document.body.dataset) history.replaceState(null, "", document.referrer || "./");
    fields(document).forEach(restore);
  });

  // Reload a page restored from the back/forward cache: it may hold old filters, used form tickets, or text
  // that has since been forgotten.
  addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

  addEventListener("input", ({ target }) => {
    const field = target instanceof Element && target.closest("[data-draft]");
    if (field) keep(field);
  });

  // Submitting drops the drafts. If the server refuses the form, its answer holds the typed values.
  addEventListener("submit", ({ target }) => target instanceof HTMLFormElement && drop(target));

  addEventListener("click", (event) => {
    const button = event.target instanceof Element ? event.target.closest("button") : null;
    // The second half of a double click may land on a button of the next page.
    if (button?.form?.method === "post" && event.detail > 1) return event.preventDefault();
    if (button?.form && "discard" in button.dataset) {
      drop(button.form);
      location.reload();
    }
  });
}
