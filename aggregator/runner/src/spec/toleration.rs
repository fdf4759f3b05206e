//! A pod's toleration of a taint, as the config file and Kubernetes both write it.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Toleration {
    key: Option<String>,
    operator: Option<Operator>,
    value: Option<String>,
    effect: Option<Effect>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
enum Operator {
    Equal,
    Exists,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
enum Effect {
    NoSchedule,
    PreferNoSchedule,
    NoExecute,
}
