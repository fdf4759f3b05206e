//! The Device Statistics log (04h). Its meaning is standard, unlike that of the attributes.

const PAGE_BYTES: usize = 512;
const GENERAL: u8 = 1;
const SOLID_STATE: u8 = 7;
/// The pages that are used, in order.
pub(crate) const PAGES: [u8; 2] = [GENERAL, SOLID_STATE];

/// The log has page N at offset 512 × N, and zeros for a page that was not read.
#[derive(Clone, Copy)]
pub(super) struct Statistics<'a>(pub &'a [u8]);

impl Statistics<'_> {
    pub fn power_on_hours(self) -> Option<u64> {
        self.get(GENERAL, 2).map(|value| value & 0xffff_ffff)
    }

    pub fn percentage_used(self) -> Option<u8> {
        self.get(SOLID_STATE, 1).map(|value| value as u8)
    }

    /// A page is 64 words. The first holds its number, and each other has flags in its top bits.
    fn get(self, page: u8, word: usize) -> Option<u64> {
        const SUPPORTED_AND_VALID: u64 = 0b11;
        let bytes = self.0.chunks_exact(PAGE_BYTES).nth(page.into()).filter(|it| it[2] == page)?;
        let value = u64::from_le_bytes(bytes.as_chunks().0[word]);
        (value >> 62 == SUPPORTED_AND_VALID).then_some(value)
    }
}

/// Page 0 lists the pages that the drive has.
pub(crate) fn is_listed(first_page: &[u8], page: u8) -> bool {
    let count = first_page.get(8).map_or(0, |count| usize::from(*count));
    first_page.iter().skip(9).take(count).any(|listed| *listed == page)
}
