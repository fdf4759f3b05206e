//! What `lint` says of matrices, expressions, shared steps and other systems' files.

use super::{mistakes, read};

/// Each case gives just one mistake.
#[track_caller]
fn each_says(cases: &[(&str, &str)]) {
    for (text, expected) in cases {
        let steps = if text.contains("steps:") { "" } else { "\nsteps: [{run: x}]" };
        let found = mistakes(&format!("{text}{steps}"));
        assert!(matches!(&found[..], [one] if one.contains(expected)), "{text}\n{found:#?}");
    }
}

fn with_shared(workflow: &str, shared: &[(&str, &str)]) -> Vec<String> {
    let all = [("ci.yml", workflow)].into_iter().chain(shared.iter().copied());
    let files = read(&all.map(|(name, text)| (name, text.as_bytes())).collect::<Vec<_>>());
    files[0].mistakes.iter().map(|it| it.as_reason().replace(".nodewell/workflows/", "")).collect()
}

fn numbers(count: usize) -> String {
    (0..count).map(|it| format!("{it},")).collect()
}

#[test]
fn a_matrix_that_is_too_large_or_tests_nothing_is_refused() {
    let huge: String = (0..20).map(|key| format!("K{key}: [{}],", numbers(200))).collect();
    let full = format!("A: [{0}], B: [{0}]", numbers(16));
    assert_eq!(mistakes(&format!("matrix: {{{full}}}\nsteps: [{{run: x}}]")), [""; 0]);
    each_says(&[
        (&format!("\nmatrix: {{{huge}}}"), "2: a matrix may have 256 cells"),
        (&format!("matrix: {{{full}, include: [{{A: x}}]}}"), "256 cells"),
        ("matrix: {}", "no cell"),
        ("matrix: {A: []}", "no cell"),
        ("matrix: {A: [1], exclude: [{A: 1}]}", "no cell"),
        ("matrix: {A: [1, 1]}", "twice"),
        ("matrix: {A: [1], exclude: [{B: 1}]}", "no list `B`"),
        ("matrix: {A: [3.10], exclude: [{A: 3.1}]}", "excludes no cell"),
        ("matrix: {NODEWELL_RUN_REF: [a]}", "the runner's"),
        ("matrix: {A: '${{ fromJSON(sha) }}'}", "not evaluated"),
        (
            "matrix: {A: [a, 'b c']}\nimage: x:${{ matrix.A }}",
            "2: `image`: \"x:b c\" is not an image's name, in the cell b_c",
        ),
    ]);
}

#[test]
fn the_matrices_of_a_repository_share_their_limits() {
    let first_error = |run: &str| {
        let text = format!("matrix: {{A: [{}]}}\nsteps: [{{run: {run}}}]", numbers(256));
        let files =
            ["a.yml", "b.yml", "c.yml", "d.yml", "e.yml"].map(|name| (name, text.as_bytes()));
        read(&files).iter().find_map(|it| it.first_error()).unwrap().as_reason()
    };
    assert!(
        first_error("x").ends_with("e.yml:1: a repository's matrices may have 1024 cells in all")
    );
    assert!(first_error(&"x".repeat(200_000)).contains("a.yml:1: with each cell"));
}

#[test]
fn an_expression_that_could_only_skip_in_silence_is_an_error() {
    each_says(&[
        ("if: event == 'pull_request'", "`event` is never 'pull_request'"),
        ("if: \"'batch' != event\"", "a batch's `event` is 'pull'"),
        ("if: contains(fromJSON('[\"push\", \"tag\"]'), event)", "never 'tag'"),
        ("if: ref == 'main'", "full name"),
        ("if: branch == 'refs/heads/main'", "short name"),
        ("if: github.ref == 'x'", "no context `github`; write `event`"),
        ("if: brnach", "did you mean `branch`"),
        ("if: pull.draft", "`pull` is plain text"),
        ("if: after.build.status", "`after` has no `build`"),
        ("if: env.NOPE", "`env` has no `NOPE`"),
        ("matrix: {PY: [a]}\nif: matrix.PYY", "did you mean `PY`"),
        ("matrix: {FAST: [true, false]}\nif: matrix.FAST", "true even where it is `false`"),
        ("matrix: {FAST: [true]}\nif: matrix.FAST == true", "compare it with 'true'"),
        ("if: ${{ tag }} && ${{ pull }}", "inside one"),
        ("if: ''", "ends too early"),
        ("if: startsWith(ref, 'refs/pull/')", "a batch in the merge queue"),
        ("env: {A: '${{ secrets.A }}'}", "list the name in `secrets`"),
        ("env: {A: '${{ success() }}'}", "only in `if`"),
        ("env: {A: '${{ env.B }}'}", "cannot read `env`"),
        (
            "env: {A: '${{ toJSON(after) }}'}\nconcurrency: ${{ env.A }}",
            "2: `concurrency`: it cannot read `after`",
        ),
        ("env: {A: ${{ sha }}}", "in double quotes"),
        ("steps: [{run: 'echo ${{ sha }}'}]", "`run`: `${{ }}` stays text"),
    ]);
}

#[test]
fn a_value_that_cannot_work_is_named() {
    each_says(&[
        ("on: schedule", "cron"),
        ("on: {schedule: [{cron: '0 25 * * *'}]}", "\"25\" is not a valid hour"),
        ("on: {schedule: {cron: '@daily', timezone: CEST}}", "not a time zone"),
        ("on: {asked: {inputs: {A: {default: c, options: [a, b]}}}}", "must be one of"),
        ("needs: [build]", "write `after`"),
        ("needs: {gpu: false, gpus: 2}", "both"),
        ("needs: {arch: arm}", "`arm64`"),
        ("resources: {memory: 1GiB, shm: 2GiB}", "cannot be larger"),
        ("services: {db: {image: x, command: postgres -c a}}", "list of words"),
        ("services: {db: {image: x, ports: [1]}}", "write `port: 5432`"),
        ("checkout: {depth: -1}", "number of commits"),
    ]);
}

#[test]
fn a_required_secret_is_warned_of_only_where_a_pull_reaches_it() {
    let warnings = |top, step| {
        mistakes(&format!(
            "secrets: [{{name: K, required: true}}]\n{top}\nsteps: [{{run: x, {step}}}]"
        ))
    };
    assert!(warnings("", "")[0].starts_with("1: K is required"));
    for (top, step) in [
        ("on: push", ""),
        ("if: tag", ""),
        ("", "if: event != 'pull'"),
        ("", "on: {refs: '*'}"),
        ("", "secrets: []"),
    ] {
        assert_eq!(warnings(top, step), [""; 0], "{top}{step}");
    }
}

#[test]
fn shared_steps_stay_in_the_repository_and_out_of_circles() {
    let shared = [
        ("s/a.yml", "steps:\n- uses: ./s/b.yml"),
        ("s/b.yml", "steps:\n- run: x\n- uses: ./s/a.yml"),
    ];
    assert_eq!(
        with_shared("steps: [{uses: ./s/a.yml}]", &shared),
        [
            "s/b.yml:3: `uses`: s/a.yml: shared steps cannot include each other: s/a.yml uses s/b.yml uses s/a.yml"
        ]
    );
    each_says(&[
        ("steps:\n- uses: ./../a.yml", "2: `uses`: \"./../a.yml\" is outside the repository"),
        ("steps: [{uses: /etc/a.yml}]", "outside"),
        ("steps: [{uses: ./none.yml}]", "none.yml: there is no such file"),
        ("steps: [{uses: s/a.yml}]", "`./s/a.yml`"),
        ("steps: [{uses: actions/checkout@v4}]", "leave it out"),
    ]);
}

#[test]
fn a_mistake_in_shared_steps_names_their_file_once() {
    let shared = [(
        "s/a.yml",
        "inputs: {NAME: {}}\nsteps:\n- {run: x, if: inputs.NAEM}\n- {run: y, secrets: [{name: K, required: true}]}",
    )];
    assert_eq!(
        with_shared(
            "steps:\n- {uses: ./s/a.yml, with: {NAME: a, OTHER: b}}\n- uses: ./s/a.yml",
            &shared
        ),
        [
            "ci.yml:2: `with`: the shared steps have no input OTHER",
            "ci.yml:3: `with` must give NAME, which has no default",
            "s/a.yml:3: `if`: `inputs` has no `NAEM`; did you mean `NAME`?",
            "s/a.yml:4: this step requires K, which its `uses` step does not list in `secrets`",
        ]
    );
}

#[test]
fn shared_steps_cannot_multiply_without_end() {
    let found = |times: usize, levels: usize| {
        let uses =
            |level| format!("steps: [{}]", format!("{{uses: ./s/{level}.yml}},").repeat(times));
        let text =
            |level| if level == levels { "steps: [{run: x}]".to_owned() } else { uses(level + 1) };
        let files: Vec<_> =
            (1..=levels).map(|level| (format!("s/{level}.yml"), text(level))).collect();
        with_shared(
            &uses(1),
            &files.iter().map(|(name, text)| (&**name, &**text)).collect::<Vec<_>>(),
        )
    };
    assert_eq!(found(2, 5), [""; 0]);
    assert!(found(1, 6)[0].contains("nest 5 deep"));
    assert!(matches!(&found(200, 5)[..], [one] if one.contains("may have 200 steps")));
}

#[test]
fn another_systems_file_is_recognised_and_each_key_explained() {
    let github = "on: [push, pull_request]\njobs:\n  test:\n    runs-on: ubuntu-latest\n    needs: [build]\n    \
        steps:\n    - uses: actions/checkout@v4\n    - {run: make, working-directory: web}";
    let gitlab = "stages: [test]\nunit:\n  image: rust\n  script: [cargo test]\n  coverage: x";
    let woodpecker =
        "when: {event: push}\nsteps:\n  build:\n    image: golang\n    commands: [go build]";
    for (text, expected) in [
        (
            github,
            &[
                "1: this is a GitHub Actions file",
                "1: `pull_request`: write `pull`",
                "2: `jobs`: each job",
                "4: `runs-on`: write `image`",
                "5: `needs`: write `after`",
                "7: `uses: actions/checkout@v4`: leave it out",
                "8: `working-directory`: write `working_directory`",
            ][..],
        ),
        (
            gitlab,
            &[
                "1: this is a GitLab CI file",
                "1: `stages`: write `after",
                "2: `unit`: this job is a file",
                "4: `script`: write `steps",
                "5: `coverage`: nodewell has nothing",
            ],
        ),
        (
            woodpecker,
            &[
                "1: this is a Woodpecker file",
                "1: `when`: write `on`",
                "4: `image`: all steps share",
                "5: `commands`: write `run`",
            ],
        ),
    ] {
        let found = mistakes(text);
        assert!(
            found.len() == expected.len()
                && found.iter().zip(expected).all(|(it, start)| it.starts_with(start)),
            "{found:#?}"
        );
    }
    each_says(&[
        ("runs-on: x", "write `image`"),
        ("on: {push: {branches: [main]}}", "refs/heads/NAME"),
    ]);
}
