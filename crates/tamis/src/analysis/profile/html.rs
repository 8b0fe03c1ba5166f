//! A profile, as one page.

use std::fmt::{self, Display, Formatter, Write};

use tamis_diagnostic::Plain;

use super::{
    Profile,
    tables::{Row, Table},
};
use crate::analysis::shown::time;

/// The rows of a table that show before it is unfolded.
const FIRST_ROWS: usize = 10;

pub(super) fn write(profile: &Profile, f: &mut Formatter<'_>) -> fmt::Result {
    writeln!(
        f,
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>tamis profile</title>
<style>
{}</style>
<h1>tamis profile</h1>
<dl>"#,
        include_str!("report.css")
    )?;
    let counts =
        [("requests", profile.requests.to_string()), ("rules", profile.rules.len().to_string())];
    let figures = counts.into_iter().chain(profile.percentiles());
    for (name, figure) in figures.chain([("memo hits", profile.hit_ratio())]) {
        writeln!(f, "<div><dt>{name}</dt><dd>{figure}</dd></div>")?;
    }
    writeln!(f, "</dl>\n<main>")?;
    let [rules, others @ ..] = profile.tables();
    table(&rules, "wide", f)?;
    histogram(profile, f)?;
    others.iter().try_for_each(|it| table(it, "half", f))?;
    if !profile.advice.is_empty() {
        writeln!(f, r#"<section class="wide"><h2>Advice</h2><ul>"#)?;
        for advice in &profile.advice {
            let message = Plain(&advice.message).to_string();
            writeln!(f, "<li><b>{}</b>: {}</li>", escaped(&advice.subject()), escaped(&message))?;
        }
        writeln!(f, "</ul></section>")?;
    }
    writeln!(f, "</main>\n</html>")
}

fn histogram(profile: &Profile, f: &mut Formatter<'_>) -> fmt::Result {
    const MOST_LABELS: usize = 6;
    let buckets = &profile.latency.histogram;
    let tallest = buckets.iter().map(|bucket| bucket.requests).max().unwrap_or(0);
    writeln!(f, r#"<section class="half"><h2>Requests by latency</h2><div class="histogram">"#)?;
    for (at, bucket) in buckets.iter().enumerate() {
        let (from, requests) = (time(bucket.from_ns as f64), bucket.requests);
        write!(f, r#"<div title="{requests} from {from}">"#)?;
        if requests > 0 {
            write!(f, r#"<i style="height:{}%"></i>"#, length(requests, tallest))?;
        }
        if at % buckets.len().div_ceil(MOST_LABELS) == 0 {
            write!(f, "<span>{from}</span>")?;
        }
        writeln!(f, "</div>")?;
    }
    writeln!(f, "</div></section>")
}

fn table(table: &Table, class: &str, f: &mut Formatter<'_>) -> fmt::Result {
    writeln!(f, r#"<section class="{class}"><h2>{}</h2>"#, table.title)?;
    let Some(largest) = table.rows.first().map(|row| row.amount) else {
        return writeln!(f, "<p>None.</p></section>");
    };
    let rows = |rows: &[Row], f: &mut Formatter<'_>| {
        write!(
            f,
            r#"<table><tr><th class="name">{}</th><th class="bar"></th>"#,
            table.headings[0]
        )?;
        table.headings[1..].iter().try_for_each(|heading| write!(f, "<th>{heading}</th>"))?;
        writeln!(f, "</tr>")?;
        for Row { cells, amount } in rows {
            let (name, width) = (escaped(&cells[0]), length(*amount, largest));
            write!(
                f,
                r#"<tr><td class="name">{name}</td><td><i style="width:{width}%"></i></td>"#
            )?;
            cells[1..].iter().try_for_each(|cell| write!(f, "<td>{cell}</td>"))?;
            writeln!(f, "</tr>")?;
        }
        writeln!(f, "</table>")
    };
    let (first, rest) = table.rows.split_at(table.rows.len().min(FIRST_ROWS));
    rows(first, f)?;
    if !rest.is_empty() {
        writeln!(f, "<details><summary>{} more</summary>", rest.len())?;
        rows(rest, f)?;
        writeln!(f, "</details>")?;
    }
    writeln!(f, "</section>")
}

/// Returns a value as a percentage of the largest.
fn length(amount: u64, largest: u64) -> String {
    format!("{:.1}", 100.0 * amount as f64 / largest.max(1) as f64)
}

fn escaped(text: &str) -> impl Display {
    fmt::from_fn(move |f| {
        text.chars().try_for_each(|c| match c {
            '&' | '<' | '>' | '"' | '\'' => write!(f, "&#{};", u32::from(c)),
            _ => f.write_char(c),
        })
    })
}
