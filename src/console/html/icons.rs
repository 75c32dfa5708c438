//! Line icons, as SVG paths in a box of 20 by 20 units.

use maud::{Markup, Render, html};

#[derive(Clone, Copy)]
pub struct Icon(&'static str);

impl Icon {
    pub const CONVERSATIONS: Self =
        Self("M5 3.5h10a2 2 0 0 1 2 2v6a2 2 0 0 1-2 2H9.5L6 16.5v-3H5a2 2 0 0 1-2-2v-6a2 2 0 0 1 2-2z");
    pub const SEARCH: Self = Self("M9 3.5a5.5 5.5 0 1 0 0 11 5.5 5.5 0 0 0 0-11zM13 13l4 4");
    pub const DOCUMENTS: Self = Self(
        "M11.5 2.5H6A1.5 1.5 0 0 0 4.5 4v12A1.5 1.5 0 0 0 6 17.5h8a1.5 1.5 0 0 0 1.5-1.5V6.5zM11.5 2.5v4h4M7.5 10.5h5M7.5 13.5h5",
    );
    pub const SAVINGS: Self = Self("M3 17h14M5.5 14v-4M10 14V4M14.5 14V7.5");
    pub const CONNECTIONS: Self = Self("M7.5 2.5v4M12.5 2.5v4M5 6.5h10V9a5 5 0 0 1-10 0zM10 14v3.5");
    pub const SETTINGS: Self = Self(
        "M3 6h8M15 6h2M3 14h2M9 14h8M13 4a2 2 0 1 0 0 4 2 2 0 0 0 0-4zM7 12a2 2 0 1 0 0 4 2 2 0 0 0 0-4z",
    );
    pub const THEME: Self = Self("M16.5 11.5a6.7 6.7 0 0 1-8-8 6.7 6.7 0 1 0 8 8z");
    pub const COPY: Self = Self(
        "M8 7h7.5a1 1 0 0 1 1 1v7.5a1 1 0 0 1-1 1H8a1 1 0 0 1-1-1V8a1 1 0 0 1 1-1zM13 4.5a1 1 0 0 0-1-1H4.5a1 1 0 0 0-1 1V12a1 1 0 0 0 1 1",
    );
    pub const DOWN: Self = Self("M6 8l4 4 4-4");
    pub const RIGHT: Self = Self("M8 6l4 4-4 4");
    pub const LEFT: Self = Self("M12 6l-4 4 4 4");
}

impl Render for Icon {
    fn render(&self) -> Markup {
        html! { svg.icon viewBox="0 0 20 20" aria-hidden="true" { path d=(self.0) {} } }
    }
}
