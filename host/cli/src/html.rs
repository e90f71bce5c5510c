//! Pages that need no other file and run no script.

use std::fmt::Display;

use wasmpi_runtime::Escaped;

/// One line of anybody's text, as markup.
pub(crate) fn escape(text: impl Display) -> String {
    let text = Escaped(&text.to_string()).to_string();
    let text = text.replace('&', "&amp;").replace('<', "&lt;");
    text.replace('"', "&quot;")
}

/// The tag by which a page tells which command wrote it.
pub(crate) fn generator_tag(command: &str) -> String {
    format!(r#"<meta name="generator" content="{command}">"#)
}

pub(crate) fn page(command: &str, style: &str, title: impl Display, body: &str) -> String {
    let (generator, title) = (generator_tag(command), escape(title));
    format!(
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
{generator}
<title>{title}</title>
<style>
{style}</style>
<h1>{title}</h1>
{body}
"#
    )
}
