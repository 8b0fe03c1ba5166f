//! Chooses vector instructions at run time.

/// Proof that the processor has AVX2 and that `TAMIS_SIMD` allows it.
#[derive(Clone, Copy, Debug)]
#[cfg_attr(not(target_arch = "x86_64"), allow(dead_code))]
pub(super) struct Avx2(());

impl Avx2 {
    #[cfg(target_arch = "x86_64")]
    pub fn detect() -> Option<Self> {
        static ALLOWED: std::sync::LazyLock<bool> = std::sync::LazyLock::new(|| {
            !std::env::var("TAMIS_SIMD").is_ok_and(|cap| cap.eq_ignore_ascii_case("portable"))
        });
        (*ALLOWED && is_x86_feature_detected!("avx2")).then_some(Self(()))
    }

    #[cfg(not(target_arch = "x86_64"))]
    pub fn detect() -> Option<Self> {
        None
    }
}
