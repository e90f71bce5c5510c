//! Quantities as people type them. Each error says what would have been right.

/// A number, and the unit that follows it.
pub(crate) fn split(text: &str) -> Option<(f64, &str)> {
    let text = text.trim();
    let ends = text.char_indices().map(|(at, _)| at).chain([text.len()]);
    // The longest start that is a number, so that the `e` of `1e9bps` is not taken for a unit.
    let mut numbers = ends
        .take(40)
        .filter_map(|end| Some((text[..end].parse::<f64>().ok()?, end)));
    let (number, end) = numbers.by_ref().last()?;
    (number.is_finite() && number >= 0.0).then(|| (number, text[end..].trim_start()))
}

/// The factor of the decimal or binary prefix that `unit` starts with, and the rest of it.
pub(crate) fn prefix(unit: &str) -> (f64, &str) {
    let power = unit
        .chars()
        .next()
        .and_then(|letter| "KMGT".find(letter.to_ascii_uppercase()));
    let Some(power) = power else {
        return (1.0, unit);
    };
    let (base, rest) = unit[1..]
        .strip_prefix('i')
        .map_or((1000_u64, &unit[1..]), |rest| (1024, rest));
    (base.pow(power as u32 + 1) as f64, rest)
}

/// Nanoseconds.
pub fn latency(text: &str) -> Result<u64, String> {
    const LONGEST: f64 = 3600e9;
    let parse = || {
        let (number, unit) = split(text)?;
        let scale = match &*unit.to_lowercase() {
            "" if number == 0.0 => 0.0,
            "ns" | "nsec" => 1.0,
            // The micro sign, and the Greek letter.
            "us" | "usec" | "µs" | "μs" => 1e3,
            "ms" | "msec" => 1e6,
            "s" | "sec" => 1e9,
            _ => return None,
        };
        Some((number * scale).round()).filter(|&time| time <= LONGEST)
    };
    let time = parse().map(|time| time as u64);
    time.ok_or_else(|| format!("`{text}` is no latency; write a time of up to an hour with its unit, such as 50us or 1.5ms"))
}

/// Bytes a second. `b` stands for bits and `B` for bytes.
pub fn bandwidth(text: &str) -> Result<f64, String> {
    let parse = || {
        let (number, unit) = split(text)?;
        let (scale, unit) = prefix(unit);
        let lowered = unit.to_lowercase();
        let per_second = ["/sec", "/s", "ps"]
            .into_iter()
            .find(|end| lowered.ends_with(end));
        let amount = unit.get(..unit.len().checked_sub(per_second.map_or(0, str::len))?)?;
        let bits = match (amount, &*amount.to_lowercase()) {
            ("B", _) | (_, "byte" | "bytes") if per_second.is_some() => 8.0,
            ("b", _) if per_second.is_some() => 1.0,
            (_, "bit" | "bits") => 1.0,
            _ => return None,
        };
        Some(number * scale * bits / 8.0).filter(|rate| (1.0..=1e18).contains(rate))
    };
    parse().ok_or_else(|| {
        format!("`{text}` is no bandwidth; write bits or bytes a second, such as 1Gbps or 125MB/s")
    })
}

/// How many times as fast as the usual core, as in `0.33`, `2x`, `1/3` or `50%`.
pub fn speed(text: &str) -> Result<f64, String> {
    let parse = || match split(text)? {
        (number, "" | "x" | "X" | "×") => Some(number),
        (number, "%") => Some(number / 100.0),
        (number, rest) => Some(number / rest.strip_prefix('/')?.trim().parse::<f64>().ok()?),
    };
    let speed = parse().filter(|speed| (1e-6..=1e6).contains(speed));
    speed.ok_or_else(|| format!("`{text}` is no speed; write a factor from a millionth to a million, such as 0.33, 1/3 or 2"))
}
