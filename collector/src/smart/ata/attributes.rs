//! A drive's table of attributes.

use nodewell_proto::AtaAttribute;

pub(in crate::smart) struct Attributes {
    pub table: Vec<AtaAttribute>,
    /// The ids of the attributes for which the source gave only the normalised value.
    pub without_raw: Vec<u32>,
}

impl Attributes {
    pub fn get(&self, id: u32) -> Option<&AtaAttribute> {
        self.table.iter().find(|attribute| attribute.id == id)
    }

    pub fn raw(&self, id: u32) -> Option<u64> {
        self.get(id).filter(|_| !self.without_raw.contains(&id)).map(|attribute| attribute.raw)
    }
}
