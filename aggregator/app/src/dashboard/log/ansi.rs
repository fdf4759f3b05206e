//! A line of a program's output as HTML. Colour and weight are kept; all other control is dropped.

use std::fmt::Write;

use anstyle_parse::{Params, Parser, Perform};

use crate::text::is_printable;

const BOLD: u8 = 1;
const DIM: u8 = 2;
const ITALIC: u8 = 4;
const UNDERLINE: u8 = 8;
const EFFECT_CLASSES: [(u8, &str); 4] =
    [(BOLD, "bold"), (DIM, "dim"), (ITALIC, "italic"), (UNDERLINE, "underline")];

/// The style in force, which lasts from line to line. A colour is 1 to 16, or 0 for the default.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Pen {
    foreground: u8,
    background: u8,
    effects: u8,
}

impl Pen {
    pub fn packed(self) -> u32 {
        u32::from_le_bytes([self.foreground, self.background, self.effects, 0])
    }

    pub fn unpacked(packed: u32) -> Self {
        let [foreground, background, effects, _] = packed.to_le_bytes();
        Self { foreground, background, effects }
    }

    /// Appends the line to `html`. An escape that is left open ends with its line.
    pub fn write_line(&mut self, line: &[u8], html: &mut String) {
        let start = html.len();
        let mut writer =
            Writer { pen: self, open: Pen::default(), html, start, has_returned: false };
        let mut parser: Parser = Parser::default();
        // The parser would drop some bytes that are not UTF-8, and the character after them.
        String::from_utf8_lossy(line).bytes().for_each(|byte| parser.advance(&mut writer, byte));
        writer.close();
    }

    fn select(&mut self, params: &Params) {
        let mut params = params.iter();
        while let Some(param) = params.next() {
            let mut extended = || match param {
                [_] => extended_colour(params.by_ref().map(|it| it[0])),
                // With colons, a colour space may stand before the red.
                [_, 2, _, red, green, blue] => {
                    extended_colour([2, *red, *green, *blue].into_iter())
                }
                _ => extended_colour(param[1..].iter().copied()),
            };
            match param[0] {
                0 => *self = Self::default(),
                1 => self.effects |= BOLD,
                2 => self.effects |= DIM,
                3 => self.effects |= ITALIC,
                4 => self.effects |= UNDERLINE,
                22 => self.effects &= !(BOLD | DIM),
                23 => self.effects &= !ITALIC,
                24 => self.effects &= !UNDERLINE,
                code @ 30..=37 => self.foreground = (code - 29) as u8,
                code @ 40..=47 => self.background = (code - 39) as u8,
                code @ 90..=97 => self.foreground = (code - 81) as u8,
                code @ 100..=107 => self.background = (code - 91) as u8,
                38 => self.foreground = extended().map_or(0, |colour| colour + 1),
                48 => self.background = extended().map_or(0, |colour| colour + 1),
                39 => self.foreground = 0,
                49 => self.background = 0,
                _ => {}
            }
        }
    }
}

/// The nearest of the 16 colours, since the content security policy allows no inline style.
fn extended_colour(mut numbers: impl Iterator<Item = u16>) -> Option<u8> {
    let channels = match (numbers.next()?, numbers.next()?) {
        (5, index @ ..16) => return Some(index as u8),
        (5, index @ 16..232) => [36, 6, 1].map(|step| (index - 16) / step % 6 * 51),
        (5, index @ 232..256) => [8 + (index - 232) * 10; 3],
        (2, red) => [red, numbers.next()?, numbers.next()?],
        _ => return None,
    };
    let strongest = channels.into_iter().max()?;
    let [red, green, blue] = channels.map(|channel| u8::from(channel > strongest / 2));
    Some(match red | green << 1 | blue << 2 {
        7 if strongest < 160 => 8,
        colour => colour,
    })
}

struct Writer<'a> {
    pen: &'a mut Pen,
    /// The style of the `span` that is open.
    open: Pen,
    html: &'a mut String,
    start: usize,
    /// After a carriage return, the next character restarts the line, as a progress bar expects.
    has_returned: bool,
}

impl Writer<'_> {
    fn close(&mut self) {
        if std::mem::take(&mut self.open) != Pen::default() {
            self.html.push_str("</span>");
        }
    }

    fn take_up_pen(&mut self) {
        self.close();
        self.open = *self.pen;
        let Pen { foreground, background, effects } = self.open;
        if self.open == Pen::default() {
            return;
        }
        let colours = [("fg", foreground), ("bg", background)].into_iter();
        let colours =
            colours.filter_map(|(role, colour)| Some(format!("{role}{}", colour.checked_sub(1)?)));
        let effects = EFFECT_CLASSES.iter().filter(|(effect, _)| effects & effect != 0);
        let classes: Vec<_> =
            colours.chain(effects.map(|(_, class)| (*class).to_owned())).collect();
        let _ = write!(self.html, "<span class=\"{}\">", classes.join(" "));
    }
}

impl Perform for Writer<'_> {
    fn print(&mut self, c: char) {
        if std::mem::take(&mut self.has_returned) {
            self.html.truncate(self.start);
            self.open = Pen::default();
        }
        if self.open != *self.pen {
            self.take_up_pen();
        }
        match c {
            '<' => self.html.push_str("&lt;"),
            '>' => self.html.push_str("&gt;"),
            '&' => self.html.push_str("&amp;"),
            ' '..='~' | '\t' => self.html.push(c),
            _ if is_printable(c) => self.html.push(c),
            _ => {}
        }
    }

    fn execute(&mut self, byte: u8) {
        match byte {
            b'\t' => self.print('\t'),
            b'\r' => self.has_returned = true,
            _ => {}
        }
    }

    fn csi_dispatch(&mut self, params: &Params, intermediates: &[u8], ignore: bool, action: u8) {
        if action == b'm' && intermediates.is_empty() && !ignore {
            self.pen.select(params);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn html(output: &[u8]) -> String {
        let (mut pen, mut html) = (Pen::default(), String::new());
        for line in output.split_inclusive(|&byte| byte == b'\n') {
            pen.write_line(line, &mut html);
            pen = Pen::unpacked(pen.packed());
            html.push('|');
        }
        html
    }

    #[test]
    fn colour_becomes_classes_and_lasts_over_lines() {
        assert_eq!(
            html(b"\x1b[1;31ma\nb\x1b[mc"),
            r#"<span class="fg1 bold">a</span>|<span class="fg1 bold">b</span>c|"#
        );
        for green in ["38;5;46", "38;2;10;200;10", "38:2::10:200:10", "38:5:2"] {
            let output = format!("\x1b[{green};4mx");
            assert_eq!(html(output.as_bytes()), r#"<span class="fg2 underline">x</span>|"#);
        }
    }

    #[test]
    fn all_else_stays_text_or_is_dropped() {
        assert_eq!(html(b"<b>&\xc3a\x07\x1b[2J\xe2\x80\xae\t!"), "&lt;b&gt;&amp;\u{fffd}a\t!|");
        assert_eq!(html(b"\x1b]8;;https://example.com\x07link\x1b]0;open\nnext"), "link|next|");
        assert_eq!(html(b"\x1b[32m10%\r\x1b[0m100%\r\n"), "100%|");
    }
}
