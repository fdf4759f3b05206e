//! Reads Kubernetes' quantities, such as `250m` and `8Gi`.

/// The amount in cores, bytes or a plain count.
pub fn parse(text: &str) -> Option<f64> {
    let (number, suffix) = text.split_at(text.trim_end_matches(char::is_alphabetic).len());
    let power = |prefixes: &str, prefix: &str| {
        let at = prefixes.split(' ').position(|it| it == prefix)?;
        i32::try_from(at).ok()
    };
    let number = number.parse::<f64>().ok()?;
    match suffix.strip_suffix('i') {
        Some(prefix) => Some(number * 1024_f64.powi(power("K M G T P E", prefix)? + 1)),
        None => match power("m u n", suffix) {
            Some(power) => Some(number / 1000_f64.powi(power + 1)),
            None => Some(number * 1000_f64.powi(power(" k M G T P E", suffix)?)),
        },
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_form_is_read() {
        let read = ["250m", "2", "1.5Gi", "500M", "12e3", "1Q", ""].map(super::parse);
        let numbers = [0.25, 2.0, 1_610_612_736.0, 5e8, 12e3].map(Some);
        assert_eq!(read[..], [&numbers[..], &[None, None]].concat());
    }
}
