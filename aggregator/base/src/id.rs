//! Random ids.

/// A random id that is fit for a label, a file name and a URL.
pub fn random_id(length: usize) -> String {
    // No vowels, so that an id spells no word.
    const ALPHABET: &[u8] = b"0123456789bcdfghjkmnpqrstvwxz";
    (0..length).map(|_| char::from(ALPHABET[fastrand::usize(..ALPHABET.len())])).collect()
}
