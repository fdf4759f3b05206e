use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::mistake::Place;

impl Contexts for Value {
    fn get(&self, name: &str) -> Value {
        Value::get(self, &name.into()).cloned().unwrap_or(Value::Null)
    }
}

fn contexts() -> Value {
    let json = r#"{"env": {"b": "lower", "B": "${{ 1 }}"}, "all": [{"n": 2}, {"m": 0}, {"N": 1}]}"#;
    serde_json::from_str(json).unwrap()
}

fn text(expression: &str) -> String {
    let evaluate = |it: Expression| it.evaluate(&contexts(), Status::SUCCESS, &Work::default());
    match Expression::parse(expression).map(evaluate) {
        Ok(Ok(value)) => value.to_string(),
        Ok(Err(why)) => why.to_string(),
        Err(why) => why.to_string(),
    }
}

fn place() -> Place {
    Place { file: "f".into(), line: 1 }
}

#[test]
fn operators_and_functions_give_what_github_documents() {
    for (expression, expected) in [
        ("'Main' == 'mAIN' && 'é' == 'É'", "true"),
        ("'3.10' == '3.1'", "false"),
        ("'3.10' == 3.1 && '' == 0 && null == false", "true"),
        ("'true' == true", "false"),
        ("'' || 0 || 'it''s'", "it's"),
        ("1 < 2 == !0 && 0x1f", "31"),
        ("env.b", "lower"),
        ("env.nothing.deeper", ""),
        ("join(all.*.n, '+')", "2+1"),
        ("all[2]['n']", "1"),
        ("contains(fromJSON('[\"a\", 5]'), '5') && !contains(fromJSON('[\"ab\"]'), 'a')", "true"),
        ("startsWith('refs/tags/V1', 'refs/tags/v') && endsWith(12, 2)", "true"),
        ("format('{{{1}}}{0}', 1.50, null)", "{}1.5"),
        ("toJSON(fromJSON('{\"z\": 1.0, \"a\": []}'))", "{\n  \"z\": 1,\n  \"a\": []\n}"),
        ("case(1 > 2, 'a', 2 > 1, 'b', fromJSON('!'))", "b"),
        ("false && fromJSON('!')", "false"),
    ] {
        assert_eq!(text(expression), expected, "{expression}");
    }
}

#[test]
fn a_mistake_is_named() {
    for (expression, expected) in [
        ("event = 'push'", "unexpected `=`"),
        ("event == \"push\"", "single quotes"),
        ("(1 ||", "ends too early"),
        ("'a''", "not closed"),
        ("contains(1)", "`contains` does not take 1 arguments"),
        ("hashFiles('a')", "needs no key"),
        ("format('{1}', 0)", "no argument for {1}"),
    ] {
        assert!(text(expression).contains(expected), "{expression}: {}", text(expression));
    }
}

#[test]
fn length_depth_and_work_are_bounded() {
    assert!(text(&"1 || ".repeat(1000)).contains("4096 bytes"));
    for deep in ["(".repeat(4000), "!".repeat(4000), "1<".repeat(2000), "a.".repeat(2000)] {
        assert!(text(&format!("{deep}1")).contains("nest 50 deep"));
    }
    let growing = format!("{}'x'{}", "format('{0}{0}{0}{0}', ".repeat(40), ")".repeat(40));
    let escaping = format!("{}'\"'{}", "toJSON(".repeat(45), ")".repeat(45));
    assert!([growing, escaping].iter().all(|it| text(it).contains("more than 1 MiB")));
}

#[test]
fn a_template_is_evaluated_once() {
    let render = |it| Template::parse(it, place()).unwrap().render(&contexts(), &Work::default());
    assert_eq!(render("a ${{ env.B }}${{ '}}' }} ${{ '${{' }}").unwrap(), "a ${{ 1 }}}} ${{");
    assert!(Template::parse("${{ a }", place()).is_err());
}

#[test]
fn a_condition_needs_success_unless_it_names_a_status() {
    let failed = Status { success: false, failure: true, cancelled: false };
    let holds =
        |it| Condition::parse(it, place()).unwrap().holds(&contexts(), failed, &Work::default());
    let conditions = ["true", "${{ failure() }}\n", "always() && 0", "!cancelled()"];
    assert_eq!(conditions.map(|it| holds(it).unwrap()), [false, true, false, true]);
    assert!(Condition::parse("${{ false }} && ${{ false }}", place()).is_err());
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..Default::default() })]

    #[test]
    fn an_expression_is_refused_or_means_the_same_once_stored(
        source in r"(all|env|\.|\*|\[|\]|\(|\)|'|é|\{0\}|1|-|!|==|<|&&|,| |format\(|join\(|toJSON\(){0,7}",
    ) {
        if let Ok(expression) = Expression::parse(&source) {
            let stored: Expression = serde_json::from_str(&serde_json::to_string(&expression)?)?;
            prop_assert_eq!(text(stored.text()), text(&source));
        }
    }
}
