//! `image`: prints the PDQ hashes of pictures.

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
};

use serde_json::json;
use tamis::hash::pdq::{ImageError, ImageFiles, Orientation, Pdq};

use super::{
    counted,
    csv::write_csv_row,
    print::Style,
    progress,
    read::{PixelLimit, note_passed_over},
};
use crate::{
    Status,
    input::or_standard_input,
    terminal::{Plain, json_line, note},
};

#[derive(clap::Args)]
pub struct Arguments {
    /// Pictures, and folders to search for them [default: standard input]
    #[arg(value_name = "FILE|FOLDER")]
    paths: Vec<PathBuf>,

    /// Print the hashes of all eight orientations
    #[arg(long)]
    rotations: bool,

    #[command(flatten)]
    style: Style,

    #[command(flatten)]
    limit: PixelLimit,
}

impl Arguments {
    pub fn run(self) -> anyhow::Result<Status> {
        let (decoder, mut out) = (self.limit.decoder(), io::stdout().lock());
        if self.style.csv {
            let orientations = self.orientations()[1..].iter().map(|turn| turn.name());
            write_csv_row(
                &mut out,
                ["file", "pdq", "quality", "error"].into_iter().chain(orientations),
            )?;
        }
        let bar = progress::beside_results(progress::of_images("hashing"));
        let (mut hashed, mut low_quality, mut undecodable) = (0u64, 0u64, 0u64);
        let mut print = |path: &Path, pdq: Result<Pdq, ImageError>| {
            bar.inc(1);
            let file = path.display().to_string();
            match &pdq {
                Ok(pdq) => {
                    hashed += 1;
                    low_quality += u64::from(pdq.quality() < Pdq::MIN_QUALITY);
                }
                Err(error) => {
                    undecodable += 1;
                    bar.suspend(|| note(Plain(&format!("{file}: {error}"))));
                }
            }
            self.print(&mut out, &file, pdq)
        };
        let (paths, mut passed_over) = (or_standard_input(self.paths.clone()), 0);
        // Files that follow each other are hashed together, so that they too use every core.
        for group in paths.chunk_by(|one, next| one != "-" && next != "-") {
            if group[0] == *"-" {
                print(&group[0], decoder.hash_reader(io::stdin()))?;
                continue;
            }
            let mut pictures = ImageFiles::under(group);
            decoder.hash_files(&mut pictures).try_for_each(|(path, pdq)| print(&path, pdq))?;
            passed_over += pictures.passed_over();
        }
        bar.finish_and_clear();
        let hashed = counted(hashed, "picture", "pictures");
        note(format_args!(
            "{hashed} hashed, {low_quality} of low quality; {undecodable} undecodable"
        ));
        note_passed_over(passed_over);
        Ok(if undecodable > 0 { Status::BadInput } else { Status::Done })
    }

    fn orientations(&self) -> &'static [Orientation] {
        &Orientation::ALL[..if self.rotations { 8 } else { 1 }]
    }

    fn print(
        &self,
        out: &mut impl Write,
        file: &str,
        pdq: Result<Pdq, ImageError>,
    ) -> anyhow::Result<()> {
        let turns = self.orientations();
        let hex = |turn| pdq.as_ref().map_or(String::new(), |pdq| pdq.oriented(turn).to_hex());
        let hashes = Vec::from_iter(turns.iter().copied().map(hex));
        let others = || hashes[1..].iter().map(String::as_str);
        match pdq.as_ref().map(Pdq::quality).map_err(ImageError::to_string) {
            Ok(quality) if self.style.json => {
                let mut line = json!({"file": file, "pdq": hashes[0], "quality": quality});
                for (turn, hash) in turns[1..].iter().zip(others()) {
                    line["orientations"][turn.name()] = hash.into();
                }
                json_line(out, &line)?;
            }
            Err(error) if self.style.json => {
                json_line(out, &json!({"file": file, "outcome": "undecodable", "error": error}))?;
            }
            result if self.style.csv => {
                let quality = result.as_ref().map_or(String::new(), u8::to_string);
                let cells = [file, &hashes[0], &quality, &result.err().unwrap_or_default()];
                write_csv_row(out, cells.into_iter().chain(others()))?;
            }
            Ok(quality) => {
                hashes
                    .iter()
                    .try_for_each(|hash| writeln!(out, "{hash},{quality},{}", Plain(file)))?;
            }
            Err(_) => {}
        }
        Ok(())
    }
}
