//! Builds HTML. Only string literals can be markup, so a device's text is always escaped.

#[derive(Default)]
pub(super) struct Markup(String);

impl Markup {
    pub fn raw(&mut self, markup: &'static str) -> &mut Self {
        self.0 += markup;
        self
    }

    /// Escapes text for use between tags, or in an attribute with double quotes.
    pub fn text(&mut self, text: impl AsRef<str>) -> &mut Self {
        for char in text.as_ref().chars() {
            match char {
                '&' => self.0 += "&amp;",
                '<' => self.0 += "&lt;",
                '>' => self.0 += "&gt;",
                '"' => self.0 += "&quot;",
                _ if char.is_control() => self.0.push(' '),
                _ => self.0.push(char),
            }
        }
        self
    }

    pub fn element(&mut self, tag: &'static str, class: &str, text: impl AsRef<str>) -> &mut Self {
        self.raw("<").raw(tag);
        if !class.is_empty() {
            self.raw(" class=\"").text(class).raw("\"");
        }
        self.raw(">").text(text).raw("</").raw(tag).raw(">")
    }

    /// Each row has a class for its first cell. A table with no rows is left out, title and all.
    pub fn table(&mut self, title: &str, heads: &[&str], rows: Vec<(&str, Vec<String>)>) {
        if rows.is_empty() {
            return;
        }
        self.element("h2", "", title).raw("\n<div class=\"scroll\"><table>\n<thead><tr>");
        for head in heads {
            self.element("th", "", head);
        }
        self.raw("</tr></thead>\n");
        for (class, cells) in rows {
            self.raw("<tr>");
            for (column, cell) in cells.iter().enumerate() {
                self.element("td", if column == 0 { class } else { "" }, cell);
            }
            self.raw("</tr>\n");
        }
        self.raw("</table></div>\n");
    }

    pub fn finish(self) -> String {
        self.0
    }
}
