use std::array;

use super::*;

fn pattern(width: usize, height: usize) -> Vec<u8> {
    let pixel = |x: usize, y: usize| [x * x + 3 * y, x * y / 7, 5 * x + y * y].map(|v| v as u8);
    (0..height).flat_map(|y| (0..width).flat_map(move |x| pixel(x, y))).collect()
}

fn hash_pattern(width: usize, height: usize) -> Pdq {
    Pdq::from_pixels(&pattern(width, height), width, height, PixelLayout::Rgb).unwrap()
}

/// The blur as it is defined: whole passes, one line at a time.
fn plain_grid(pixels: &[u8], width: usize, height: usize, channels: usize) -> Grid {
    fn filter(line: &[f32]) -> Vec<f32> {
        let size = line.len().div_ceil(128);
        let (ahead, behind) = (size / 2, size - 1 - size / 2);
        let mut sum = line[..ahead].iter().fold(0.0, |sum, value| sum + value);
        let mut count = ahead as f32;
        let mut means = Vec::new();
        for i in 0..line.len() {
            if let Some(entering) = line.get(i + ahead) {
                (sum, count) = (sum + entering, count + 1.0);
            }
            if i > behind {
                (sum, count) = (sum - line[i - behind - 1], count - 1.0);
            }
            means.push(sum / count);
        }
        means
    }
    let luma = |pixel: &[u8]| match *pixel {
        [r, g, b, ..] => 0.299 * f32::from(r) + 0.587 * f32::from(g) + 0.114 * f32::from(b),
        _ => f32::from(pixel[0]),
    };
    let row = |row: &[u8]| row.chunks(channels).map(luma).collect();
    let mut lines: Vec<Vec<f32>> = pixels.chunks(width * channels).map(row).collect();
    for _ in 0..if (width, height) == (64, 64) { 0 } else { 4 } {
        let means: Vec<_> = lines.iter().map(|line| filter(line)).collect();
        lines = (0..means[0].len()).map(|i| means.iter().map(|line| line[i]).collect()).collect();
    }
    let at = |i: usize, length: usize| ((i as f64 + 0.5) * length as f64 / 64.0) as usize;
    array::from_fn(|i| array::from_fn(|j| lines[at(i, height)][at(j, width)]))
}

#[test]
fn the_streaming_blur_equals_the_plain_one_bit_for_bit() {
    let mut random = fastrand::Rng::with_seed(1);
    let edges =
        [(5, 5), (64, 64), (64, 65), (128, 129), (257, 7), (9, 1025), (6, 2200), (1100, 17)];
    let others: Vec<_> = (0..16).map(|_| (random.usize(5..400), random.usize(5..400))).collect();
    for (case, (width, height)) in edges.into_iter().chain(others).enumerate() {
        let channels = case % 4 + 1;
        let mut pixels = vec![0; width * height * channels];
        random.fill(&mut pixels);
        let fast = match channels {
            1 => blur::sample::<1>(pixels.as_chunks().0, width),
            2 => blur::sample::<2>(pixels.as_chunks().0, width),
            3 => blur::sample::<3>(pixels.as_chunks().0, width),
            _ => blur::sample::<4>(pixels.as_chunks().0, width),
        };
        assert!(fast == plain_grid(&pixels, width, height, channels), "{width} x {height}");
    }
}

#[test]
fn test_patterns_give_the_published_hashes() {
    let (wide, square) = (hash_pattern(300, 200), hash_pattern(64, 64));
    assert_eq!(wide.to_hex(), "1f0e3f1e3c0e7a1e781ef07ef03ed0bc05fe00f83bf81fe8dca4ffe0dc808000");
    assert_eq!(square.to_hex(), "6a5c5ad186a9750b8a533693ecae934a66d499a5a76dd49a6b34eacd81530ea6");
    assert_eq!((wide.quality(), square.quality()), (100, 100));
}

#[test]
fn orientations_give_the_published_hashes() {
    let pdq = hash_pattern(300, 200);
    let starts = Orientation::ALL.map(|o| format!("{} {:.16}", o.name(), pdq.oriented(o).to_hex()));
    let published = [
        "orig 1f0e3f1e3c0e7a1e",
        "rot90 070fe0e13e2400c1",
        "rot180 4a5bb5b4695bd0b4",
        "rot270 525a4a4b2b71aa4b",
        "flipx 1f0ec0e13c0e85e1",
        "flipy 4a5b4a4b695b2f4b",
        "flipp 070f1f0e7e24ff3e",
        "flipm 525ab5a46b7155b4",
    ];
    assert_eq!(starts, published);
}

#[test]
fn tiny_and_black_pictures_hash_to_zeros() {
    let black = Pdq::from_pixels(&[0; 10_000], 100, 100, PixelLayout::Gray).unwrap();
    for pdq in [hash_pattern(4, 300), hash_pattern(300, 4), hash_pattern(0, 0), black] {
        assert_eq!((pdq.to_bytes(), pdq.quality()), ([0; 32], 0));
    }
}

#[test]
fn a_buffer_of_the_wrong_length_is_refused() {
    let error = Pdq::from_pixels(&[0; 99], 10, 10, PixelLayout::Rgb).unwrap_err();
    assert_eq!(error.to_string(), "99 bytes of pixels, expected 10 x 10 x 3");
    assert!(Pdq::from_pixels(&[], usize::MAX, 2, PixelLayout::Rgb).is_err());
}

#[test]
fn debug_hides_the_hash() {
    assert_eq!(format!("{:?}", hash_pattern(64, 64)), "Pdq { quality: 100, .. }");
}

#[cfg(feature = "decode")]
mod files {
    use std::{fs, path::Path};

    use super::*;

    const SAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/pictures");

    /// Holds each picture in a folder to its row of `expected.csv`.
    fn check_folder(folder: &Path) {
        let expected = fs::read_to_string(folder.join("expected.csv")).unwrap();
        let decoder = ImageDecoder::new();
        let found = decoder.hash_files(ImageFiles::under([folder])).map(|(path, pdq)| {
            let (name, pdq) = (path.file_name().unwrap().display(), pdq.unwrap());
            format!("{name},{},{}", pdq.to_hex(), pdq.quality())
        });
        assert_eq!(found.collect::<Vec<_>>(), expected.lines().skip(1).collect::<Vec<_>>());
    }

    #[test]
    #[ignore = "needs TAMIS_TEST_DATA"]
    fn the_reference_photos_give_their_published_hashes() {
        let data = std::env::var_os("TAMIS_TEST_DATA").expect("TAMIS_TEST_DATA is not set");
        check_folder(&Path::new(&data).join("conformance/pdq"));
    }

    /// The expected hashes are those of the `pdqhash` package, on pixels that Pillow decoded.
    #[test]
    fn every_format_and_pixel_mode_gives_the_hash_of_its_pixels() {
        check_folder(Path::new(SAMPLES));
    }

    /// Converters from Lab round differently, so the standard here is the picture it was made from.
    #[test]
    fn a_lab_picture_gives_back_its_colours() {
        let lab = fs::read(format!("{SAMPLES}/../lab.tif")).unwrap();
        let found = tiff::decode_other_mode(&lab, limit::PixelLimit(1 << 20)).unwrap().into_rgb8();
        let source = image::open(format!("{SAMPLES}/rgba.png")).unwrap().into_rgb8();
        let error: usize =
            found.iter().zip(source.iter()).map(|(a, b)| usize::from(a.abs_diff(*b))).sum();
        assert_eq!(found.dimensions(), source.dimensions());
        assert!(error < 2 * source.len(), "{error}");
    }

    #[test]
    fn a_picture_cut_short_is_undecodable() {
        for path in ImageFiles::under([SAMPLES]) {
            let bytes = fs::read(&path).unwrap();
            assert!(ImageDecoder::new().hash_bytes(&bytes[..bytes.len() / 2]).is_err(), "{path:?}");
        }
    }

    #[test]
    fn each_limit_on_size_holds_exactly() {
        let png = |width, height| {
            let mut file = std::io::Cursor::new(Vec::new());
            image::GrayImage::new(width, height)
                .write_to(&mut file, image::ImageFormat::Png)
                .unwrap();
            file.into_inner()
        };
        let hash = |pixels, file: &[u8]| {
            ImageDecoder::new().max_pixels(pixels).hash_reader(file).map_err(|it| it.to_string())
        };
        assert!(hash(100, &png(10, 10)).is_ok() && hash(99, &png(10, 10)).is_err());
        assert!(hash(99_999, &png(65_535, 1)).is_ok());
        assert!(hash(99_999, &png(65_536, 1)).unwrap_err().ends_with("65535 pixels a side"));

        let (mut padded, most) = (png(10, 10), (64 << 20) + 4 * 100);
        padded.extend_from_slice(&vec![0; most + 1 - padded.len()]);
        assert!(hash(100, &padded[..most]).is_ok());
        assert_eq!(hash(100, &padded).unwrap_err(), "the file is over the limit of 67109264 bytes");
    }

    #[test]
    fn a_huge_frame_in_a_small_gif_is_refused() {
        let (screen, side) = (b"GIF89a\x0a\0\x0a\0\x80\0\0\0\0\0\0\0\0", 22_000_u16.to_le_bytes());
        let file = [&screen[..], b",\0\0\0\0", &side, &side, b"\0\x02\x02\x44\x01\0;"].concat();
        let error = ImageDecoder::new().hash_bytes(&file).unwrap_err();
        assert!(!error.has_too_many_pixels() && error.to_string().contains("limit"), "{error}");
    }

    #[cfg(unix)]
    #[test]
    fn a_deep_folder_with_a_loop_gives_its_picture_once() {
        let folder = tempfile::tempdir().unwrap();
        let deep = folder.path().join("é d/".repeat(200));
        fs::create_dir_all(&deep).unwrap();
        fs::write(deep.join("a.png"), "").unwrap();
        std::os::unix::fs::symlink(&folder, deep.join("loop")).unwrap();
        assert_eq!(Vec::from_iter(ImageFiles::under([&folder])), [deep.join("a.png")]);
    }

    #[test]
    fn a_huge_picture_is_refused_from_its_header() {
        let mut bytes = fs::read(format!("{SAMPLES}/palette.bmp")).unwrap();
        bytes[18..26].copy_from_slice(&[60_000u32.to_le_bytes(); 2].concat());
        let error = ImageDecoder::new().hash_bytes(&bytes).unwrap_err();
        assert_eq!(error.to_string(), "60000 x 60000 pixels is over the limit of 120000000 pixels");
        for path in ImageFiles::under([SAMPLES]) {
            let error = ImageDecoder::new().max_pixels(99).hash_file(&path).unwrap_err();
            assert!(error.to_string().ends_with("over the limit of 99 pixels"), "{path:?}");
            assert!(error.has_too_many_pixels());
        }
    }

    #[test]
    fn pictures_are_told_from_text_that_starts_like_one() {
        for path in ImageFiles::under([SAMPLES]) {
            assert!(is_picture(&fs::read(&path).unwrap()), "{path:?}");
        }
        assert!(is_picture(b"\0\0\0\x18ftypheic\0\0\0\0mif1heic"));
        assert!(is_picture(b"II+\0\x08\0\0\0"));
        assert!(!is_picture(b"BMW") && !is_picture(b"GIF89a is a format") && !is_picture(b""));
    }
}
