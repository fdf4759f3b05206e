//! The one status of a matrix.

use nodewell_tests::forges::WRITER;

use super::commands::{CI, PULLS};
use super::{Hosted, on_both};

#[test]
fn a_matrix_has_one_status_which_is_green_only_when_every_cell_is() {
    on_both(|brand| {
        let folder = tempfile::tempdir().unwrap();
        let gate = folder.path().join("gate");
        let wait = format!("test $N = a || until test -e {}; do sleep 0.1; done", gate.display());
        let yaml = format!("{{on: pull, matrix: {{N: [a, b]}}, steps: [{{run: '{wait}'}}]}}");
        let hosted = Hosted::new(brand, &yaml);
        let (pull, head) = hosted.open_pull(WRITER);
        let server = hosted.rig.serve(&PULLS);
        server.ends_as(&server.cell_id("ci/a", &head), "success");
        server.cli(&["cancel", &server.cell_id("ci/b", &head)]).exits(0);
        hosted.forge.wait_for_status(&head, CI, "Cancelled");
        let so_far = hosted.forge.world().statuses.clone();
        assert!(so_far.iter().all(|it| it.context == CI && it.state != "success"), "{so_far:?}");

        std::fs::write(gate, "").unwrap();
        hosted.say(pull, WRITER, "/nodewell retry");
        hosted.forge.wait_for_status(&head, CI, "Passed");
        assert_eq!(server.run(&server.cell_id("ci/a", &head))["attempts"], 1);
    });
}
