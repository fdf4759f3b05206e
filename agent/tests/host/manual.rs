//! Keeps docs/checks.md in step with the code.

use nodewell_assess::Policy;
use nodewell_proto::CheckId;

const PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/checks.md");
const MARKER: &str =
    "<!-- The rest is made from the code: UPDATE_DOCS=1 cargo test -p nodewell-agent manual -->\n";

#[test]
fn the_manual_describes_every_check_with_its_default_thresholds() {
    let policy = Policy::default();
    let mut reference = String::new();
    for id in CheckId::ALL {
        let description = policy.describe(*id);
        let judges = description.judges.replace('\n', "\n- ");
        reference += &format!(
            "\n### `{}`\n\n{}.\n\n- Reads: {}\n- {judges}\n",
            id.name(),
            description.title,
            description.reads
        );
        if let Some((section, _)) = description.section {
            reference += &format!("- Policy section: `[{section}]`.\n");
        }
    }
    let page = std::fs::read_to_string(PATH).unwrap();
    let (written, made) = page.split_once(MARKER).unwrap();
    for id in CheckId::NAMES.iter().filter(|id| !id.starts_with("expect.")) {
        let tried = written.split_once("## What each check was tried on").unwrap().1;
        assert!(
            tried.contains(&format!("`{id}`")),
            "docs/checks.md does not say what {id} was tried on"
        );
    }
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(PATH, [written, MARKER, &reference].concat()).unwrap();
    } else {
        assert_eq!(
            made, reference,
            "docs/checks.md is out of step; its comment says how to update it"
        );
    }
}
