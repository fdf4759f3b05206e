//! One operation of the API. The router and `openapi.yaml` are made from the same list of these.

use axum::handler::Handler;
use axum::http::Method;
use axum::routing::{MethodFilter, MethodRouter, on};

#[cfg(test)]
use super::operation::{Describe, Operation};
use super::state::AppState;

pub struct Route {
    pub path: &'static str,
    pub handler: MethodRouter<AppState>,
    #[cfg(test)]
    pub operation: Operation,
}

/// Only a test generates the description, so any other build asks nothing of a handler's types.
#[cfg(not(test))]
pub trait Describe<T> {}

#[cfg(not(test))]
impl<H, T> Describe<T> for H {}

impl Route {
    /// `id` is the `operationId`, which is public. The first sentence of `about` is the summary.
    #[cfg_attr(not(test), expect(unused_variables, reason = "only the description has them"))]
    pub fn new<H: Handler<T, AppState> + Describe<T>, T: 'static>(
        method: Method,
        path: &'static str,
        handler: H,
        id: &'static str,
        about: &'static str,
    ) -> Self {
        let filter = MethodFilter::try_from(method.clone()).expect("a route has a standard method");
        Self {
            path,
            handler: on(filter, handler),
            #[cfg(test)]
            operation: Operation { method, id, about, describe: H::describe },
        }
    }
}

/// Lists routes, each as `METHOD path => handler, "operationId", "what it does";`.
macro_rules! routes {
    ($($method:ident $path:expr => $handler:expr, $id:literal, $about:literal;)+) => {
        vec![$(Route::new(axum::http::Method::$method, $path, $handler, $id, $about)),+]
    };
}
pub(super) use routes;
