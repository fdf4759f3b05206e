//! What a sandbox might send in place of an honest archive.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use tar::{Builder, EntryType};

use crate::archive::header;

const PATH: &str = r"(/|\./)?(w/out/)?((\.\.|link|tracked|a|b)/){0,2}(\.\.|link|tracked|a|b)";

pub fn config() -> ProptestConfig {
    ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() }
}

/// Entries of every type, with paths that collide, and now and then a damaged header.
pub fn archive() -> impl Strategy<Value = Vec<u8>> {
    let damage = proptest::option::weighted(0.1, (0..345_usize, any::<u8>()));
    let entry = (select(&b"00122556LKxS"[..]), PATH, PATH, damage);
    vec(entry, 1..8).prop_map(|entries| {
        let mut out = Builder::new(Vec::new());
        for (kind, path, target, damage) in entries {
            let content = if b"0LKx".contains(&kind) { target.as_bytes() } else { b"" };
            let mut header = header(EntryType::new(kind), 0o644, content.len() as u64, 1);
            header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
            header.set_link_name_literal(&target).unwrap();
            if let Some((at, byte)) = damage {
                header.as_mut_bytes()[at] = byte;
            }
            header.set_cksum();
            out.append(&header, content).unwrap();
        }
        out.into_inner().unwrap()
    })
}
