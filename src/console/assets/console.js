// Conveniences on top of pages that work as plain links and forms.
{
  const POLL_MS = 600;
  const TOAST_MS = 4000;
  const page = document.documentElement;
  let toastTimer = 0;
  let loadingTimer = 0;

  /** Storage may be turned off. @param {(storage: Storage) => void} use */
  const withStorage = (use) => {
    try {
      use(localStorage);
    } catch {
      // The pages work without storage.
    }
  };

  /** @param {string} text */
  const toast = (text) => {
    const box = document.getElementById("toast");
    if (!box) return;
    box.textContent = text;
    box.hidden = false;
    clearTimeout(toastTimer);
    toastTimer = window.setTimeout(() => (box.hidden = true), TOAST_MS);
  };

  const switchTheme = () => {
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    const next = (page.dataset.theme || system) === "dark" ? "light" : "dark";
    page.dataset.theme = next;
    withStorage((storage) => storage.setItem("theme", next === system ? "" : next));
  };

  /** @param {string} text */
  const copy = (text) =>
    navigator.clipboard.writeText(text).then(
      () => toast(text.length < 80 ? `Copied “${text}”. Paste it to any connected agent.` : "Copied."),
      () => prompt("Copy this:", text),
    );

  /** Shows the server's progress in a toast while a slow request indexes or reads the whole archive. */
  const watchLoading = () => {
    clearInterval(loadingTimer);
    loadingTimer = window.setInterval(async () => {
      try {
        const progress = await (await fetch("progress")).json();
        if (progress?.total) toast(`${progress.stage}: ${Math.floor((100 * progress.done) / progress.total)}%`);
        else clearInterval(loadingTimer);
      } catch {
        clearInterval(loadingTimer);
      }
    }, 2 * POLL_MS);
  };

  /** @param {string} address */
  const fetchPage = async (address) => {
    const response = await fetch(address, { redirect: "manual" });
    return new DOMParser().parseFromString(await response.text(), "text/html");
  };

  /** Fetches a slow part of the page, and replaces its placeholder with it. @param {Element} standIn */
  const loadPart = async (standIn) => {
    const address = standIn.getAttribute("data-loads") ?? "";
    const part = await fetchPage(address).catch(() => null);
    // An error comes as a whole page.
    if (!part || part.querySelector("main")) {
      standIn.textContent = `This part failed. ${part?.querySelector(".empty p")?.textContent ?? "The console has ended."}`;
      return standIn.removeAttribute("data-loads");
    }
    const [target, inner] = [part.getElementById(location.hash.slice(1)), [...part.querySelectorAll("[data-loads]")]];
    standIn.replaceWith(...part.body.childNodes);
    target?.scrollIntoView();
    inner.forEach(loadPart);
  };

  /** @param {Element[]} notices */
  const announce = (notices) => {
    const place = document.getElementById("outcomes");
    place?.append(...notices);
    if (notices.length) place?.classList.add("late");
  };

  const announceEnd = () => {
    const textContent = "The console ended while it was working. Run summa console again, and it says what is unfinished.";
    announce([Object.assign(document.createElement("div"), { className: "notice bad", role: "alert", textContent })]);
  };

  /** Refreshes a job's progress page. Once the job has ended, a reload redirects to its outcome. */
  const watchWork = async () => {
    const fresh = await fetchPage(location.href);
    const work = fresh.getElementById("work");
    if (!work) return location.reload();
    document.getElementById("work")?.replaceWith(work);
    announce([...fresh.querySelectorAll("#outcomes > *")]);
    setTimeout(() => watchWork().catch(onLostContact), POLL_MS);
  };

  /** Polls while jobs run in the background, and shows their outcomes on the page that is open now. */
  const watchNews = async () => {
    // The server delivers each outcome once, so a hidden tab must not take it from a visible one.
    if (!document.hidden) {
      const fresh = await fetchPage("news");
      const [shown, running] = [document, fresh].map((page) => page.getElementById("running"));
      if (running && shown?.innerHTML !== running.innerHTML) shown?.replaceWith(running);
      announce([...fresh.querySelectorAll("#outcomes > *")]);
    }
    if (document.querySelector(".running")) setTimeout(() => watchNews().catch(onLostContact), 2 * POLL_MS);
  };

  /** Reports that the console ended. It waits first, since leaving the page also makes a request fail. */
  const onLostContact = () => setTimeout(announceEnd, POLL_MS);

  /** @param {EventTarget | null} inside */
  const closeMenus = (inside) => {
    for (const menu of document.querySelectorAll("details.menu[open]")) {
      if (!(inside instanceof Node && menu.contains(inside))) menu.removeAttribute("open");
    }
  };

  withStorage((storage) => {
    page.dataset.theme = storage.getItem("theme") ?? "";
    storage.setItem("root", new URL(".", location.href).pathname);
  });

  addEventListener("DOMContentLoaded", () => {
    // An outcome is shown once, and not again on a reload.
    const address = new URL(location.href);
    if (address.searchParams.has("done")) {
      address.searchParams.delete("done");
      history.replaceState(null, "", address);
      const [outcome, form] = [document.querySelector("#outcomes > .notice"), document.getElementById(address.hash.slice(1))];
      if (outcome && form) form.querySelector("header")?.after(outcome);
    }
    if (!document.getElementById(location.hash.slice(1))) document.querySelector(".record.chosen")?.scrollIntoView();
    document.querySelectorAll("[data-loads]").forEach(loadPart);
    if (document.querySelector("[data-loads]")) watchLoading();
    if (document.getElementById("work")) watchWork().catch(onLostContact);
    else if (document.querySelector(".running")) watchNews().catch(onLostContact);
    // A filter that was changed by keyboard keeps the focus on the page that it loads.
    withStorage((storage) => {
      const filter = document.querySelector(`[data-applies][name="${CSS.escape(storage.getItem("focus") ?? "")}"]`);
      if (filter instanceof HTMLElement) filter.focus();
      storage.removeItem("focus");
    });
  });

  addEventListener("beforeunload", watchLoading);

  addEventListener("click", ({ target }) => {
    closeMenus(target);
    document.querySelector("#outcomes.late")?.classList.remove("late");
    const button = target instanceof Element ? target.closest("button") : null;
    if (button?.id === "theme") switchTheme();
    if (button?.dataset.copy) copy(button.dataset.copy);
  });

  addEventListener("change", ({ target }) => {
    const isControl = target instanceof HTMLSelectElement || target instanceof HTMLInputElement;
    if (!isControl || !("applies" in target.dataset)) return;
    withStorage((storage) => storage.setItem("focus", target.name));
    target.form?.requestSubmit();
  });

  addEventListener("keydown", (event) => {
    if (event.key === "Escape") {
      document.querySelector("details.menu[open]")?.querySelector("summary")?.focus();
      closeMenus(null);
    }
    const isTyping = event.target instanceof Element && event.target.matches("input, textarea, select");
    if (event.key !== "/" || isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    const box = document.querySelector("input[type=search]");
    if (box instanceof HTMLInputElement) box.focus();
    else location.assign("search");
  });
}
