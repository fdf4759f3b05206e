//! Reads the values that may hold expressions: `if`, settings and `env`.

use super::reader::{Entry, Fields, Reader};
use super::vocabulary::names_a_pulls_ref;
use super::yaml::Node;
use crate::expression::{Condition, Template};
use crate::job::Job;
use crate::scope::Templates;
use crate::setting::{Formula, Setting};
use crate::values::{self, Invalid};
use crate::variables::{Env, variable_value};

const MAX_VARIABLES: usize = 1000;

pub fn condition(reader: &mut Reader, fields: &Fields<'_>) -> Option<Condition> {
    let node = fields.entry("if")?.value;
    let place = reader.place(node.line);
    let condition = reader.source("if", node, |text| Condition::parse(text, place))?;
    let checked = reader.vocabulary.check_condition(&condition.expression);
    checked.map_err(|why| reader.error(node.line, format!("`if`: {why}"))).ok()?;
    if names_a_pulls_ref(&condition.expression) {
        let advice =
            "a batch in the merge queue has no pull's ref; `event == 'pull'` holds for both";
        reader.warn(node.line, format!("`if`: {advice}"));
    }
    Some(condition)
}

pub fn template(reader: &mut Reader, key: &str, node: &Node) -> Option<Template> {
    let place = reader.place(node.line);
    let text = reader.source(key, node, variable_value)?;
    let template = Template::parse(&text, place).map_err(|why| why.to_string()).and_then(|it| {
        it.expressions().try_for_each(|expression| reader.vocabulary.check_value(expression))?;
        Ok(it)
    });
    template.map_err(|why| reader.error(node.line, format!("`{key}`: {why}"))).ok()
}

/// Applies the setting, or stores it as a formula if it has an expression.
pub fn setting(reader: &mut Reader, fields: &Fields<'_>, setting: Setting, job: &mut Job) {
    let key = setting.key();
    let Some(&Entry { value, .. }) = fields.entry(key) else { return };
    if !has_expression(value) {
        reader.scalar(key, value, |text| job.set(&setting, text));
    } else if let Some(template) = template(reader, key, value) {
        if setting.is_wanted_early() && job.waits_for_after(&template) {
            let why = "it cannot read `after`, since it is needed before those workflows end";
            reader.error(value.line, format!("`{key}`: {why}"));
        }
        job.formulas.push(Formula { setting, template });
    }
}

pub fn env(
    reader: &mut Reader,
    fields: &Fields<'_>,
    name: fn(&str) -> Result<String, Invalid>,
) -> (Env, Templates) {
    let (mut env, mut templates) = (Env::new(), Templates::new());
    for (key, Entry { line, value, .. }) in reader.named(fields, "env", MAX_VARIABLES, name) {
        if has_expression(value) {
            templates.extend(template(reader, &key, value).map(|it| (key, it)));
        } else if let Some(value) = reader.scalar(&key, value, variable_value) {
            if let Some(named) = values::variable_in(&value) {
                let advice = "to expand it, append the variable to $NODEWELL_RUN_ENV in a step";
                reader.warn(line, format!("`{key}`: ${named} stays text in `env`; {advice}"));
            }
            env.insert(key, value);
        }
    }
    (env, templates)
}

fn has_expression(node: &Node) -> bool {
    node.text().is_some_and(|text| text.contains(Template::OPENING))
}
