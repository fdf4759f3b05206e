//! A webhook is only a prompt to fetch: a forge's signature has no time in it, so it can be replayed.

use nodewell_forge::webhook::Delivery;

use crate::service::Ci;

impl Ci {
    /// Whether it is signed for any watched repository.
    pub fn take_webhook(&self, delivery: &Delivery<'_>) -> bool {
        let Some(settings) = self.settings.borrow().clone() else { return false };
        let mut is_signed = false;
        for repo in &settings.repos {
            if repo.reporting.webhook.as_ref().is_some_and(|verifier| verifier.accepts(delivery)) {
                if delivery.is_about_a_pull() {
                    self.ask_for_reviews_again(&repo.name);
                }
                self.fetch_now(&repo.name);
                is_signed = true;
            }
        }
        is_signed
    }
}
