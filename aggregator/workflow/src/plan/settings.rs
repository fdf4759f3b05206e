//! Evaluates a job's own expressions: its settings and its `env`.

use std::collections::HashSet;

use nodewell_base::units;

use super::prediction;
use crate::after::After;
use crate::expression::{Template, Work};
use crate::job::Job;
use crate::mistake::Mistake;
use crate::scope::Scope;
use crate::setting::{Formula, Setting};
use crate::values;

impl Job {
    /// The job as an attempt runs it. Only its steps' expressions are left, for a
    /// [`super::StepEvaluator`].
    pub fn with_after(&self, after: &After) -> Result<Self, Mistake> {
        let mut job = self.clone();
        job.evaluate(Some(after)).map(|()| job)
    }

    /// Without `after`, expressions that read it stay unevaluated. So does `env`, whose values may
    /// be large and would be stored with each cell.
    pub(super) fn evaluate(&mut self, after: Option<&After>) -> Result<(), Mistake> {
        let (Some(event_context), cell) = (self.event_context.clone(), self.cell.clone()) else {
            return Ok(());
        };
        let (scope, work) = (Scope::new(&event_context, &cell, after), Work::default());
        let is_due = |template: &Template| after.is_some() || !self.waits_for_after(template);
        let (due, left): (Vec<_>, Vec<_>) =
            self.formulas.iter().cloned().partition(|it| is_due(&it.template));
        let mut env = self.env.clone();
        if after.is_some() || due.iter().any(|it| it.template.reads("env")) {
            env.extend(scope.render(self.env_templates.iter().filter(|it| is_due(it.1)), &work)?);
        }
        let with_env = scope.with_env(&env);
        for formula in &due {
            self.apply(formula, &with_env, &work)?;
        }
        self.needs.normalize();
        if let (Some(last), Err(why)) = (due.last(), self.resources.check()) {
            return Err(last.template.place.error(why));
        }
        self.formulas = left;
        if after.is_some() {
            for service in &mut self.services {
                service
                    .env
                    .extend(with_env.render(&std::mem::take(&mut service.env_templates), &work)?);
            }
            (self.env, self.env_templates) = (env, Default::default());
        }
        prediction::predict(self, &scope, after.is_some());
        Ok(())
    }

    /// Whether the template reads `after`, directly or through `env`.
    pub(crate) fn waits_for_after(&self, template: &Template) -> bool {
        let keys: HashSet<_> = template
            .expressions()
            .flat_map(|it| it.keys_of("env"))
            .map(|key| key.map(str::to_ascii_lowercase))
            .collect();
        let is_read =
            |name: &str| keys.contains(&None) || keys.contains(&Some(name.to_ascii_lowercase()));
        template.reads("after")
            || (!keys.is_empty()
                && self.env_templates.iter().any(|(name, it)| is_read(name) && it.reads("after")))
    }

    pub(crate) fn apply(
        &mut self,
        formula: &Formula,
        scope: &Scope<'_>,
        work: &Work,
    ) -> Result<(), Mistake> {
        let Formula { setting, template } = formula;
        let text = template.render(scope, work)?;
        (self.set(setting, &text))
            .map_err(|why| template.place.error(format_args!("`{}`: {why}", setting.key())))
    }

    pub(crate) fn set(
        &mut self,
        setting: &Setting,
        text: &str,
    ) -> Result<(), Box<dyn std::error::Error>> {
        let Self { needs, resources, .. } = self;
        match setting {
            Setting::Image => self.image = Some(values::image(text)?),
            Setting::Concurrency => self.concurrency = Some(values::label(text)?),
            Setting::Size => self.size = Some(values::name(text)?),
            Setting::Cpu => resources.millicores = Some(units::cpu(text)?.0),
            Setting::Memory => resources.memory_bytes = Some(units::size(text)?.as_u64()),
            Setting::Shm => resources.shm_bytes = Some(units::size(text)?.as_u64()),
            Setting::Gpu => match values::gpu(text)? {
                None => needs.gpus = Some(0),
                need => needs.gpu = need,
            },
            // `gpu: false` has set it to 0.
            Setting::Gpus => needs.gpus = needs.gpus.or(Some(values::gpu_count(text)?)),
            Setting::GpuMemory => needs.gpu_memory_bytes = Some(units::size(text)?.as_u64()),
            Setting::Arch => needs.arch = Some(values::arch(text)?),
            Setting::Disk => needs.disk = Some(values::disk(text)?),
            Setting::ServiceImage(index) => {
                self.services.get_mut(*index).ok_or("there is no such service")?.image =
                    values::image(text)?;
            }
        }
        Ok(())
    }
}
