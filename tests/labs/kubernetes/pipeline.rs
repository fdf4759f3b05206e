//! A whole pipeline: a matrix with a service that is awaited, an export, and a deploy.

use nodewell_tests::cluster::Namespace;
use nodewell_tests::runs::Rig;

/// The service listens late, and the step asks it only once.
const TEST: &str = r#"
matrix: {IMAGE: [busybox, nobody]}
image: 127.0.0.1:5000/lab/${{ matrix.IMAGE }}:1
services:
  web:
    image: 127.0.0.1:5000/lab/busybox:1
    command: [sh, -c, 'sleep 4; echo "$PAGE" >/tmp/index.html; exec httpd -f -p 8080 -h /tmp']
    env: {PAGE: "for ${{ matrix.IMAGE }}"}
    port: 8080
steps:
  - run: echo "$(wget -qO- http://127.0.0.1:8080/) as $(id -u)" >"$NODEWELL_RUN_OUTPUTS/result"
  - run: echo "TAG=1" >>"$NODEWELL_RUN_EXPORTS"
  - run: test ! -e "bad-$IMAGE"
"#;

const DEPLOY: &str = r#"
after: [test]
if: branch == 'main'
concurrency: production
image: 127.0.0.1:5000/lab/busybox:${{ after.test.exports.TAG }}
steps:
  - secrets: [{name: KEY, required: true}]
    run: cd "$NODEWELL_RUN_ARTIFACTS/test"; echo "deployed $TAG with ${#KEY}:" $(cat busybox/result nobody/result)
"#;

#[test]
fn a_matrix_with_a_service_exports_to_a_deploy_that_waits_for_every_cell() {
    let rig = Rig::new(Namespace::new());
    let green = rig.repo.workflow("test", TEST).workflow("deploy", DEPLOY).commit();
    let server = rig.serve(&[&rig.grant(&[("KEY", "hunter22")], "repo = '*'"), "--jobs=2"]);
    let deploy = server.run_id("deploy", &green);
    server.pipeline_ends_as(&deploy, "success");
    server.wait_for_output(&deploy, "deployed 1 with 8: for busybox as 0 for nobody as 65534");

    let red = rig.repo.write("bad-nobody", "").commit();
    let deploy = server.run_id("deploy", &red);
    server.pipeline_ends_as(&deploy, "failure");
    server.ends_as(&server.cell_id("test/busybox", &red), "success");
    assert_eq!(server.ends_as(&deploy, "skipped")["attempts"], 0);
    assert_eq!(rig.leftovers(), [""; 0]);
}
