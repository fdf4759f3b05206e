//! The operator's settings for sandboxes on any executor.

use nodewell_workflow::Env;

use super::proxy::RunProxy;
use crate::spec::Sizes;

#[derive(Clone, Debug, Default)]
pub struct SandboxSettings {
    pub sizes: Sizes,
    pub proxy: Option<RunProxy>,
}

impl SandboxSettings {
    /// The variables that a container starts with: the operator's, and over them its `own`.
    pub(super) fn variables(&self, own: &Env) -> Env {
        self.proxy.iter().flat_map(RunProxy::variables).chain(own.clone()).collect()
    }
}
