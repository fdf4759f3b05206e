//! The tests of a run.

use super::CiBridge;
use super::convert::all;
use crate::api::tests::{TestFilter, Tests};
use crate::api::{ApiError, ApiResult};

const LIST_IS_GONE: &str =
    "the full list of tests is no longer kept, so these are only the first that failed";

impl CiBridge {
    /// Lists only the first tests that failed, so it is quick. `None` if the attempt has no report.
    pub async fn test_summary(&self, id: &str, attempt: u32) -> ApiResult<Option<Tests>> {
        Ok(self.handles.results.test_summary(&self.find(id).await?.id, attempt)?.map(Into::into))
    }

    pub async fn tests(&self, id: &str, filter: TestFilter) -> ApiResult<Tests> {
        let run = self.find(id).await?;
        if let Some(number) = filter.attempt.filter(|number| !(1..=run.attempts).contains(number)) {
            return Err(ApiError::not_found(format!("run {id} has no attempt {number}")));
        }
        let (attempt, results) =
            (filter.attempt.unwrap_or(run.attempts), self.handles.results.clone());
        let Some(mut found) = self.test_summary(id, attempt).await? else {
            return Ok(Tests::default());
        };
        let reading = tokio::task::spawn_blocking(move || results.tests(&run.id, attempt));
        match reading.await.map_err(ApiError::internal)? {
            Some(tests) => found.tests = all(tests),
            None => found.problems.push(LIST_IS_GONE.to_owned()),
        }
        found.tests.retain(|test| filter.status.is_none_or(|status| test.status == status));
        Ok(found)
    }
}
