//! Progress bars, which show only when standard error is a terminal.

use std::io::{self, IsTerminal};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

use crate::terminal::Plain;

fn bar(message: &str, length: Option<u64>, template: &str) -> ProgressBar {
    let style =
        ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
    ProgressBar::with_draw_target(length, ProgressDrawTarget::stderr())
        .with_style(style)
        .with_message(Plain(message).to_string())
        .with_finish(ProgressFinish::AndClear)
}

pub fn of_bytes(name: &str, size: Option<u64>) -> ProgressBar {
    let template =
        if size.is_some() { "{msg} {wide_bar} {percent}% {eta}" } else { "{msg} {bytes}" };
    bar(name, size, template)
}

#[cfg(feature = "hash")]
pub fn of_images(name: &str) -> ProgressBar {
    bar(name, None, "{msg} {human_pos} pictures, {elapsed}")
}

/// Shows the building of a search structure, if `changes` cause one.
#[cfg(feature = "hash")]
pub fn of_building(changes: &mut tamis::hash::Changes) -> ProgressBar {
    let bar = bar("building", Some(1000), "{msg} {wide_bar} {percent}%");
    let shown = bar.clone();
    changes.on_progress(move |share| shown.set_position((share * 1000.0) as u64));
    bar
}

/// Results that scroll past on the terminal show progress enough, and a bar would break them up.
pub fn beside_results(bar: ProgressBar) -> ProgressBar {
    if io::stdout().is_terminal() {
        bar.set_draw_target(ProgressDrawTarget::hidden());
    }
    bar
}
