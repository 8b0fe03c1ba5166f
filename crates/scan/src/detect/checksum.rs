//! The check-digit tests behind `@verifyCC`, `@verifyCPF`, `@verifySSN` and `@verifySVNR`.

/// A kind of identification number whose digits can be validated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Checksum {
    /// A payment card number, by the Luhn formula.
    Card,
    /// A Brazilian taxpayer number.
    Cpf,
    /// A United States social security number.
    Ssn,
    /// An Austrian social insurance number.
    Svnr,
}

impl Checksum {
    /// Whether the digits in `text` form a valid number of this kind. Other bytes are skipped.
    pub fn is_valid(self, text: &[u8]) -> bool {
        let digits =
            text.iter().filter(|byte| byte.is_ascii_digit()).map(|&byte| u32::from(byte - b'0'));
        match self {
            Self::Card => is_card(digits),
            Self::Cpf => first(digits).is_some_and(is_cpf),
            Self::Ssn => digits.clone().count() == 9 && first(digits).is_some_and(is_ssn),
            Self::Svnr => first(digits).is_some_and(is_svnr),
        }
    }
}

fn first<const N: usize>(mut digits: impl Iterator<Item = u32>) -> Option<[u32; N]> {
    let mut first = [0; N];
    for slot in &mut first {
        *slot = digits.next()?;
    }
    Some(first)
}

fn is_card(digits: impl DoubleEndedIterator<Item = u32>) -> bool {
    let weighted = digits.rev().enumerate().map(|(place, digit)| match place % 2 {
        0 => digit,
        _ => digit * 2 % 10 + digit / 5,
    });
    weighted.reduce(|sum, digit| (sum + digit) % 10) == Some(0)
}

fn is_cpf(digits: [u32; 11]) -> bool {
    let check = |length: usize| weighted_sum(&digits, (2..length as u32 + 2).rev()) * 10 % 11 % 10;
    !is_placeholder(&digits) && digits[9] == check(9) && digits[10] == check(10)
}

fn is_ssn(digits: [u32; 9]) -> bool {
    let number = |digits: &[u32]| digits.iter().fold(0, |number, digit| number * 10 + digit);
    let (area, group, serial) = (number(&digits[..3]), number(&digits[3..5]), number(&digits[5..]));
    let is_run = |step: u32| digits.windows(2).all(|pair| pair[0] + step == pair[1]);
    !is_run(0) && !is_run(1) && matches!(area, 1..=665 | 667..=739) && group != 0 && serial != 0
}

fn is_svnr(digits: [u32; 10]) -> bool {
    let check = weighted_sum(&digits, [3, 7, 9, 0, 5, 8, 4, 2, 1, 6]) % 11 % 10;
    !is_placeholder(&digits) && digits[3] == check
}

fn weighted_sum(digits: &[u32], weights: impl IntoIterator<Item = u32>) -> u32 {
    digits.iter().zip(weights).map(|(digit, weight)| digit * weight).sum()
}

/// Whether the number is one digit repeated, or counts up from 0 or 1.
fn is_placeholder(digits: &[u32]) -> bool {
    let is_run = |step: u32| digits.windows(2).all(|pair| (pair[0] + step) % 10 == pair[1]);
    is_run(0) || digits[0] <= 1 && is_run(1)
}
