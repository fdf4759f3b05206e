use crate::read::tests::read;
use crate::*;

fn event_context(event: Event, full_ref: &str) -> EventContext {
    let (repo, full_ref, sha) = ("acme/app".to_owned(), full_ref.to_owned(), "f".repeat(40));
    let pull = (event == Event::Pull).then(|| "7".to_owned());
    EventContext { event, repo, full_ref, sha, pull, inputs: Env::new() }
}

fn push() -> EventContext {
    event_context(Event::Push, "refs/heads/main")
}

/// With the workflows `a` and `b` beside it, and shared steps in `s/`.
#[track_caller]
fn file(text: &str, shared: &[(&str, &str)]) -> WorkflowFile {
    let plain = "steps: [{run: x}]";
    let text = if text.contains("steps:") { text.to_owned() } else { format!("{text}\n{plain}") };
    let all = [("a.yml", plain), ("b.yml", plain), ("ci.yml", &text)];
    let all: Vec<_> =
        all.iter().chain(shared).map(|(name, text)| (*name, text.as_bytes())).collect();
    let file = read(&all).remove(2);
    assert_eq!(file.first_error(), None);
    file
}

/// As a run stores them.
fn jobs(file: &WorkflowFile, event_context: &EventContext) -> Vec<Job> {
    let stored = |(_, job): (_, Result<Job, _>)| serde_json::to_string(&job.unwrap()).unwrap();
    file.jobs(event_context)
        .into_iter()
        .map(|it| serde_json::from_str(&stored(it)).unwrap())
        .collect()
}

type Pairs<'a> = &'a [(&'a str, &'a str)];

fn env(pairs: Pairs<'_>) -> Env {
    pairs.iter().map(|&(name, value)| (name.to_owned(), value.to_owned())).collect()
}

fn after(all: &[(&str, Outcome, Pairs<'_>)]) -> After {
    let one = |&(name, outcome, exports): &(&str, _, _)| {
        (name.to_owned(), Predecessor { outcome, exports: env(exports) })
    };
    all.iter().map(one).collect()
}

/// The steps that run, with their variables. One named `fail` fails, and `set` sets `SET`.
fn walk(job: &Job, after: &After) -> (Vec<(String, Env)>, bool) {
    let job = job.with_after(after).unwrap();
    let (mut evaluator, mut ran, mut has_failed) =
        (StepEvaluator::new(&job, after).unwrap(), Vec::new(), false);
    for step in &job.steps {
        let Some(variables) = evaluator.enter(step).unwrap() else { continue };
        assert_ne!(step.prediction, Prediction::Never, "{}", step.name);
        ran.push((step.name.clone(), variables));
        match step.name.as_str() {
            "fail" => has_failed |= evaluator.fail(step),
            "set" => evaluator.set(env(&[("SET", "yes")])),
            "cancel" => evaluator.cancel(),
            _ => {}
        }
    }
    (ran, has_failed)
}

fn names(text: &str, shared: &[(&str, &str)]) -> (String, bool) {
    let (ran, has_failed) = walk(&jobs(&file(text, shared), &push())[0], &After::new());
    (ran.iter().map(|it| it.0.as_str()).collect::<Vec<_>>().join(" "), has_failed)
}

#[test]
fn a_matrix_gives_a_job_for_each_cell() {
    let text = "matrix:\n  PY: ['3.10', 3.13]\n  DB: [sqlite, postgres]\n  exclude: [{PY: 3.10, DB: postgres}]\n  \
        include: [{DB: sqlite, PY: 3.14}, {DB: postgres, GPUS: 2}]\nimage: python:${{ matrix.PY }}\n\
        needs: {gpus: '${{ matrix.GPUS || 0 }}', gpu_memory: 40GiB, arch: aarch64}";
    let jobs = jobs(&file(text, &[]), &push());
    let seen =
        |job: &Job| format!("{} {}: {}", job.full_name(), job.image.as_ref().unwrap(), job.needs);
    assert_eq!(
        jobs.iter().map(seen).collect::<Vec<_>>(),
        [
            "ci/3.10-sqlite python:3.10: the architecture arm64",
            "ci/3.13-sqlite python:3.13: the architecture arm64",
            "ci/3.13-postgres python:3.13: 2 GPUs of at least 40.0 GiB and the architecture arm64",
            "ci/3.14-sqlite python:3.14: the architecture arm64",
        ]
    );
    assert_eq!(walk(&jobs[0], &After::new()).0[0].1, env(&[("PY", "3.10"), ("DB", "sqlite")]));
}

#[test]
fn each_cell_has_a_name_of_its_own_that_is_fit_for_a_folder() {
    let names = |values: &str| -> Vec<_> {
        jobs(&file(&format!("matrix: {{A: [{values}]}}"), &[]), &push())
            .into_iter()
            .map(|it| it.cell.name)
            .collect()
    };
    let long = "x".repeat(200);
    let all = names(&format!("a/b, 'a:b', a_b, '..', '', ../../c, -rf, é, {long}1, {long}2"));
    assert_eq!(all.iter().collect::<std::collections::HashSet<_>>().len(), 10);
    let is_fit = |name: &String| {
        (1..=80).contains(&name.len()) && !name.contains('/') && !name.starts_with(['.', '-'])
    };
    assert!(all.iter().all(is_fit), "{all:?}");
    assert_eq!(names("'a:b', a/b"), [all[1].clone(), all[0].clone()]);
}

#[test]
fn what_an_expression_gives_is_checked_like_a_typed_value() {
    let file = file("\nimage: app:${{ branch }}\nconcurrency: deploy-${{ branch }}", &[]);
    assert_eq!(jobs(&file, &push())[0].concurrency.as_deref(), Some("deploy-main"));
    let error = file.jobs(&event_context(Event::Push, "refs/heads/$(id)")).remove(0).1.unwrap_err();
    assert_eq!(
        error.as_reason(),
        ".nodewell/workflows/ci.yml:2: `image`: \"app:$(id)\" is not an image's name"
    );
}

#[test]
fn a_batch_is_a_pull_to_every_expression() {
    let file = file(
        "env: {ALL: '${{ event }} ${{ batch }} [${{ branch }}${{ tag }}] ${{ !!pull }}'}",
        &[],
    );
    let all = |event, full_ref| {
        walk(&jobs(&file, &event_context(event, full_ref))[0], &After::new()).0[0].1["ALL"].clone()
    };
    assert_eq!(all(Event::Batch, "refs/heads/queue/main"), "pull true [] true");
    assert_eq!(all(Event::Pull, "refs/pull/7/head"), "pull false [] true");
    assert_eq!(all(Event::Push, "refs/tags/v1"), "push false [v1] false");
    assert_eq!(all(Event::Schedule, "refs/heads/a/b"), "schedule false [a/b] false");
}

#[test]
fn a_workflows_if_looks_at_after() {
    use Outcome::*;
    let holds = |condition: &str| {
        let job = jobs(&file(&format!("after: [a, b]\nif: {condition}"), &[]), &push()).remove(0);
        let with = |outcome| after(&[("a", Success, &[("GO", "1")]), ("b", outcome, &[])]);
        let holds = |outcome| job.condition.as_ref().unwrap().holds(&with(outcome)).unwrap();
        [Success, Skipped, Failure, Error, Blocked, Cancelled, NotRun].map(|it| u8::from(holds(it)))
    };
    assert_eq!(holds("after.a.exports.GO == 1"), [1, 1, 0, 0, 0, 0, 0]);
    assert_eq!(holds("failure()"), [0, 0, 1, 1, 1, 0, 0]);
    assert_eq!(holds("${{ !cancelled() }}"), [1, 1, 1, 1, 1, 0, 1]);
    assert_eq!(holds("always() && after.b.status == 'skipped'"), [0, 1, 0, 0, 1, 0, 1]);
}

#[test]
fn a_pull_cannot_change_what_the_if_of_its_base_gives() {
    let with = |value| {
        format!(
            "on: {{pull: {{}}, asked: {{inputs: {{I: {{default: {value}}}}}}}}}\nenv: {{E: {value}}}"
        )
    };
    let base = file(&format!("{}\nif: env.E == 'go' && inputs.I == 'go'", with("go")), &[]);
    let mut pull = file(&format!("{}\nif: 'false'\nmatrix: {{A: [1, 2]}}", with("no")), &[]);
    pull.workflow.take_gate_of(base.workflow);
    let jobs = jobs(&pull, &event_context(Event::Pull, "refs/pull/7/head"));
    let holds = |job: &Job| job.condition.as_ref().unwrap().holds(&After::new()).unwrap();
    assert_eq!(jobs.iter().map(holds).collect::<Vec<_>>(), [true, true]);
}

#[test]
fn inputs_are_checked_and_have_their_defaults_on_any_event() {
    let file =
        file("on: {push: {}, asked: {inputs: {TO: {default: a, options: [a, b]}, WHY: {}}}}", &[]);
    let check = |given| file.workflow.check_inputs(&env(given));
    assert_eq!(check(&[("WHY", "")]), Ok(()));
    assert_eq!(check(&[]), Err(InputError::Missing("WHY".into())));
    assert!(matches!(check(&[("WHY", ""), ("TO", "c")]), Err(InputError::NotAnOption { .. })));
    assert!(matches!(check(&[("WHY", ""), ("to", "a")]), Err(InputError::Unknown { .. })));
    let variables = |inputs| {
        walk(&jobs(&file, &EventContext { inputs, ..push() })[0], &After::new()).0.remove(0).1
    };
    assert_eq!(variables(Env::new()), env(&[("TO", "a"), ("WHY", "")]));
    assert_eq!(
        variables(env(&[("WHY", "${{ sha }}"), ("PATH", "/")])),
        env(&[("TO", "a"), ("WHY", "${{ sha }}")])
    );
}

#[test]
fn exports_are_read_when_the_attempt_begins() {
    let text = "after: [a, b]\nenv: {V: '${{ after.a.exports.V }}'}\nimage: app:${{ env.V }}";
    let job = jobs(&file(text, &[]), &push()).remove(0);
    let exports = after(&[
        ("a", Outcome::Success, &[("V", "1"), ("W", "x")]),
        ("b", Outcome::Success, &[("V", "2")]),
    ]);
    assert!(job.image.is_none() && job.reads_exports());
    assert_eq!(job.with_after(&exports).unwrap().image.as_deref(), Some("app:1"));
    assert_eq!(walk(&job, &exports).0[0].1, env(&[("V", "1"), ("W", "x")]));

    let job = jobs(&file("after: [a, b]\nif: after.a.status == 'success'", &[]), &push()).remove(0);
    assert!(!job.reads_exports());
    let conflict = StepEvaluator::new(&job, &exports).err().unwrap();
    assert_eq!(conflict.to_string(), "a and b export different values as V");
}

#[test]
fn a_job_with_secrets_takes_only_the_exports_that_it_asks_for() {
    let names = |secrets: &str| {
        let text = format!(
            "after: a\nenv: {{BY_ENV: '${{{{ after.a.exports.BY_ENV }}}}'}}\n\
             steps: [{{run: 'PATH=bin:$PATH ./ship ${{VERSION}}'}}, {{run: x, secrets: [{secrets}]}}]"
        );
        let exports = ["VERSION", "VERS", "BY_ENV", "PATH", "HTTPS_PROXY"].map(|name| (name, "1"));
        let job = jobs(&file(&text, &[]), &push()).remove(0);
        let variables = walk(&job, &after(&[("a", Outcome::Success, &exports)])).0.remove(0).1;
        variables.into_keys().collect::<Vec<_>>().join(" ")
    };
    assert_eq!(names(""), "BY_ENV HTTPS_PROXY PATH VERS VERSION");
    assert_eq!(names("KEY"), "BY_ENV VERSION");
}

#[test]
fn a_steps_if_looks_at_the_steps_before_it() {
    let tail = "{run: plain}, {run: failed, if: failure()}, {run: always, if: always()}, {run: cancelled, if: cancelled()}";
    let after = |first| names(&format!("steps: [{first}, {tail}]"), &[]);
    assert_eq!(after("{run: pass}"), ("pass plain always".into(), false));
    assert_eq!(after("{run: fail}"), ("fail failed always".into(), true));
    assert_eq!(after("{run: fail, continue_on_error: true}"), ("fail plain always".into(), false));
    assert_eq!(after("{run: cancel}"), ("cancel always cancelled".into(), false));
    let by_env = "steps: [{run: early, if: env.SET}, {run: set}, {run: late, if: env.SET}, \
        {run: own, if: env.O, env: {O: '${{ env.SET }}'}}, {run: guarded, if: tag, env: {O: '${{ fromJSON(tag) }}'}}]";
    assert_eq!(names(by_env, &[]).0, "set late own");
}

#[test]
fn a_step_that_cannot_run_is_known_when_the_run_is_planned() {
    let text = "after: a\nsteps:\n- {run: a, if: branch == 'main'}\n- {run: b, if: always() && tag}\n- {run: c, if: failure()}\n\
        - {run: d, if: env.X}\n- {run: e, if: after.a.exports.X}\n- {uses: ./s/x.yml, with: {ON: '${{ tag }}'}}";
    let shared = [("s/x.yml", "inputs: {ON: {}}\nsteps: [{run: f, if: inputs.ON}]")];
    let job = jobs(&file(text, &shared), &push()).remove(0);
    let predictions = |job: &Job| job.steps.iter().map(|step| step.prediction).collect::<Vec<_>>();
    use Prediction::*;
    assert_eq!(predictions(&job), [Certain, Never, Possible, Possible, Possible, Never]);
    assert_eq!(predictions(&job.with_after(&After::new()).unwrap())[4], Never);
}

#[test]
fn shared_steps_get_their_inputs_and_only_the_secrets_that_are_listed() {
    let text = "secrets: [ALL]\nmatrix: {M: [m]}\nsteps:\n- {uses: ./s/outer.yml, with: {A: 'a-${{ matrix.M }}'}, secrets: [K, L]}\n\
        - uses: ./s/./inner.yml\n- run: own";
    let outer = "inputs: {A: {}, D: {default: 3.10}}\nsteps:\n- run: all\n- {run: some, secrets: [L, ALL]}\n\
        - {uses: ./s/inner.yml, with: {B: '${{ inputs.A }}!'}}";
    let file = file(
        text,
        &[
            ("s/outer.yml", outer),
            ("s/inner.yml", "inputs: {B: {default: b}}\nsteps: [{run: inner}]"),
        ],
    );
    let job = jobs(&file, &push()).remove(0);
    let secrets: Vec<_> = job.steps.iter().map(|step| job.secrets_of(step).join(" ")).collect();
    assert_eq!(secrets, ["K L", "L", "", "", "ALL"]);
    let variables: Vec<_> = walk(&job, &After::new()).0.into_iter().map(|it| it.1).collect();
    assert_eq!(variables[0], env(&[("M", "m"), ("A", "a-m"), ("D", "3.10")]));
    assert_eq!(
        variables[2..],
        [env(&[("M", "m"), ("B", "a-m!")]), env(&[("M", "m"), ("B", "b")]), env(&[("M", "m")])]
    );
    let is_among = |path: &str| file.is_among(&[path.to_owned()]);
    assert_eq!(
        ["s/inner.yml", "s", "s/inner", "s/other.yml"].map(is_among),
        [true, true, false, false]
    );
}

#[test]
fn a_uses_has_a_status_of_its_own() {
    let shared = [
        ("s/ok.yml", "steps: [{run: one}, {run: tidy, if: always()}]"),
        ("s/bad.yml", "steps: [{run: fail}, {run: never}, {run: mend, if: failure()}]"),
    ];
    let names = |steps| names(&format!("steps: [{steps}]"), &shared);
    assert_eq!(names("{run: fail}, {uses: ./s/ok.yml}"), ("fail".into(), true));
    assert_eq!(
        names("{run: fail}, {uses: ./s/ok.yml, if: failure()}"),
        ("fail one tidy".into(), true)
    );
    assert_eq!(names("{uses: ./s/bad.yml}, {run: next}"), ("fail mend".into(), true));
    assert_eq!(
        names("{uses: ./s/bad.yml, continue_on_error: true}, {run: next}"),
        ("fail mend next".into(), false)
    );
}
