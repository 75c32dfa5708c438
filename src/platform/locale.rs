//! The user's language.

/// A name such as `hu_HU.UTF-8` or `hu-HU`. The variables come first on Windows too, where Git's shell sets them.
pub fn locale() -> Option<String> {
    let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    let named = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().find_map(variable);
    #[cfg(windows)]
    let named = named.or_else(system_locale);
    named
}

/// The system's locale, not the user's, decides in which code page Windows programs write.
#[cfg(windows)]
fn system_locale() -> Option<String> {
    let mut name = [0; 85];
    // SAFETY: the buffer has the length that is given.
    let length = unsafe {
        windows_sys::Win32::Globalization::GetSystemDefaultLocaleName(name.as_mut_ptr(), name.len() as i32)
    };
    // The length counts a closing zero, and is 0 on failure.
    String::from_utf16(name.get(..usize::try_from(length).ok()?.checked_sub(1)?)?).ok()
}
