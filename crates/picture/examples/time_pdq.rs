//! Times PDQ on decoded pixels, for `benches/compare hash_lists`.
//!
//! `time_pdq WIDTH HEIGHT ROUNDS < RGB` prints the hash, the quality and the best time in seconds.

use std::{
    error::Error,
    hint::black_box,
    io::{self, Read},
    time::{Duration, Instant},
};

use tamis_picture::{Pdq, PixelLayout};

fn main() -> Result<(), Box<dyn Error>> {
    let numbers =
        std::env::args().skip(1).map(|number| number.parse()).collect::<Result<Vec<usize>, _>>()?;
    let [width, height, rounds] = numbers[..] else {
        return Err("expected WIDTH HEIGHT ROUNDS".into());
    };
    let mut pixels = Vec::new();
    io::stdin().read_to_end(&mut pixels)?;

    let (mut best, mut answer) = (Duration::MAX, String::new());
    for _ in 0..rounds {
        let start = Instant::now();
        let pdq = Pdq::from_pixels(black_box(&pixels), width, height, PixelLayout::Rgb)?;
        answer = format!("{} {}", pdq.to_hex(), pdq.quality());
        best = best.min(start.elapsed());
    }
    println!("{answer} {}", best.as_secs_f64());
    Ok(())
}
