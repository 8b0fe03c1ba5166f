//! Finds the name that a mistyped one was meant to be.

/// The candidate closest to `name`, if one is close enough to be a typing mistake.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = name.to_ascii_lowercase();
    let allowed = (name.len() / 3).clamp(1, 4);
    candidates
        .into_iter()
        .filter(|candidate| candidate.len().abs_diff(name.len()) <= allowed)
        .map(|candidate| (strsim::osa_distance(&name, &candidate.to_ascii_lowercase()), candidate))
        .filter(|&(distance, _)| distance <= allowed)
        .min()
        .map(|(_, candidate)| candidate)
}

#[cfg(test)]
mod tests {
    use super::nearest;

    #[test]
    fn suggests_slips_only() {
        let names = ["http.host", "http.cookie", "lower"];
        assert_eq!(nearest("http.hots", names), Some("http.host"));
        assert_eq!(nearest("LOWER", names), Some("lower"));
        assert_eq!(nearest("ssl", names), None);
    }
}
