//! The conditions of one line of the file, tested on one host or device.

/// Models are written in many ways, so a part of one matches, in any case and spacing.
pub(super) fn is_model(wanted: &str, model: &str) -> bool {
    let plain = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase();
    plain(model).contains(&plain(wanted))
}

/// The whole text must match, but a `*` at the end stands for any rest.
pub(super) fn is_named(wanted: &str, name: &str) -> bool {
    let (wanted, name) = (wanted.trim().to_lowercase(), name.to_lowercase());
    wanted.strip_suffix('*').map_or(name == wanted, |start| name.starts_with(start))
}

pub(super) struct Term {
    pub wanted: String,
    pub found: String,
    pub is_met: bool,
}

#[derive(Default)]
pub(super) struct Terms(pub Vec<Term>);

impl Terms {
    pub fn text(
        &mut self,
        name: &str,
        wanted: Option<&str>,
        found: &str,
        matches: fn(&str, &str) -> bool,
    ) {
        let Some(wanted) = wanted else { return };
        let shown = if found.is_empty() { format!("no {name}") } else { format!("{name} {found}") };
        self.0.push(Term {
            wanted: format!("{name} {wanted}"),
            found: shown,
            is_met: matches(wanted, found),
        });
    }

    /// `unknown` is what to say when nothing could be read.
    pub fn at_least<T: Copy + Ord>(
        &mut self,
        unknown: &str,
        wanted: Option<T>,
        found: Option<T>,
        show: fn(T) -> String,
    ) {
        let Some(wanted) = wanted else { return };
        self.0.push(Term {
            wanted: format!("at least {}", show(wanted)),
            found: found.map_or_else(|| unknown.to_owned(), show),
            is_met: found >= Some(wanted),
        });
    }

    pub fn at_most<T: Copy + Ord>(
        &mut self,
        unknown: &str,
        wanted: Option<T>,
        found: Option<T>,
        show: fn(T) -> String,
    ) {
        let Some(wanted) = wanted else { return };
        self.0.push(Term {
            wanted: format!("at most {}", show(wanted)),
            found: found.map_or_else(|| unknown.to_owned(), show),
            is_met: found.is_some_and(|found| found <= wanted),
        });
    }

    pub fn flag(&mut self, name: &str, wanted: Option<bool>, found: Option<bool>) {
        let Some(wanted) = wanted else { return };
        let show = |flag| if flag { name.to_owned() } else { format!("no {name}") };
        let shown = found.map_or_else(|| format!("{name} unknown"), show);
        self.0.push(Term { wanted: show(wanted), found: shown, is_met: found == Some(wanted) });
    }

    pub fn are_met(&self) -> bool {
        self.0.iter().all(|term| term.is_met)
    }

    pub fn wanted(&self) -> String {
        self.0.iter().map(|term| &*term.wanted).collect::<Vec<_>>().join(", ")
    }

    /// What falls short, or if nothing does, all that was found.
    pub fn found(&self) -> String {
        let are_met = self.are_met();
        let shown = self.0.iter().filter(|term| are_met || !term.is_met);
        let mut shown: Vec<_> = shown.map(|term| &*term.found).collect();
        shown.dedup();
        shown.join(", ")
    }
}
