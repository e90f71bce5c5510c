//! The samples of one run of the benchmark, and their file.

use std::{collections::BTreeMap, fs, path::Path, time::SystemTime};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{plan::Measure, systems::cores};

#[derive(Serialize, Deserialize)]
pub(super) struct Run {
    /// When, and on what.
    pub(super) setting: String,
    series: BTreeMap<String, Series>,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Series {
    pub(super) samples: Vec<f64>,
    /// One failure voids the series.
    pub(super) failure: Option<String>,
    is_peer: bool,
}

impl Run {
    pub(super) fn new() -> Self {
        let processors = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
        let model = processors
            .lines()
            .find(|line| line.starts_with("model name"));
        let model = model.and_then(|line| line.split_once(": "));
        let model = model.map_or(std::env::consts::ARCH, |(_, name)| name);
        let time = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
        let (day, _) = time.split_once('T').expect("it has a date and a time");
        Self {
            setting: format!("{day} on {} cores of {model}", cores()),
            series: BTreeMap::new(),
        }
    }

    pub(super) fn load(path: &Path) -> Result<Self> {
        let load = || anyhow::Ok(serde_json::from_slice(&fs::read(path)?)?);
        load().with_context(|| format!("cannot read the results in {}", path.display()))
    }

    pub(super) fn save(&self, path: &Path) -> Result<()> {
        fs::write(path, serde_json::to_vec(self)?)
            .with_context(|| format!("cannot write {}", path.display()))
    }

    pub(super) fn only_peers(mut self) -> Self {
        self.series.retain(|_, series| series.is_peer);
        self
    }

    pub(super) fn get(&self, measure: &Measure) -> Option<&Series> {
        self.series.get(&measure.key())
    }

    pub(super) fn has_failed(&self, measure: &Measure) -> bool {
        self.get(measure).is_some_and(|it| it.failure.is_some())
    }

    pub(super) fn record(&mut self, measure: &Measure, sample: Result<f64, String>) {
        let series = self.series.entry(measure.key()).or_default();
        series.is_peer = measure.launch.is_peer();
        match sample {
            Ok(sample) => series.samples.push(sample),
            Err(failure) => series.failure = Some(failure),
        }
    }
}

impl Series {
    /// The value below which `fraction` of the samples lie, unless the series is void.
    pub(super) fn quantile(&self, fraction: f64) -> Option<f64> {
        let mut sorted = self.samples.clone();
        sorted.sort_by(f64::total_cmp);
        let place = fraction * sorted.len().checked_sub(1)? as f64;
        let (below, above) = (
            sorted[place.floor() as usize],
            sorted[place.ceil() as usize],
        );
        let value = below + (above - below) * place.fract();
        self.failure.is_none().then_some(value)
    }
}
