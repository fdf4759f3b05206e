//! pci.device, pci.link and pci.aer

pub(crate) mod aer;
pub(crate) mod device;
pub(crate) mod link;

use crate::context::Context;

const RESEAT: &str = "Reseat the card and any riser or cable, or try another slot.";

pub(crate) fn grade(context: &mut Context, policy: &aer::Settings) {
    device::grade(context);
    link::grade(context);
    aer::grade(context, policy);
}
