//! Asks the Prometheus servers that the administrator has named.

use std::{str::FromStr, sync::OnceLock, time::Duration};

use bytes::Bytes;
use flotilla_api::rollout::Check;
use flotilla_tls::Roots;
use http::{Request, Uri, header};
use http_body_util::{BodyExt, Full, Limited};
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::{
    client::legacy::{Client, connect::HttpConnector},
    rt::TokioExecutor,
};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use crate::{metrics, plan::gates::CheckResult};

const DEADLINE: Duration = Duration::from_secs(10);
const MAX_REPLY: usize = 1 << 20;

/// One value of `--rollout-prometheus`.
#[derive(Clone)]
pub(crate) struct Source {
    pub(crate) name: String,
    query_url: Uri,
}

impl FromStr for Source {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (name, url) = text.split_once('=').filter(|(name, _)| !name.is_empty()).ok_or("expected NAME=URL")?;
        let is_plain = |url: &Uri| {
            matches!(url.scheme_str(), Some("http" | "https")) && url.query().is_none() && !text.contains(['@', '#'])
        };
        let query_url = format!("{}/api/v1/query", url.trim_end_matches('/')).parse().ok().filter(is_plain);
        Ok(Self {
            name: name.into(),
            query_url: query_url.ok_or("the URL must be http or https, without user or query")?,
        })
    }
}

type Http<C> = Client<C, Full<Bytes>>;

/// The sources. Certificates are loaded when the first one with https is asked.
pub(crate) struct Prometheus {
    pub(crate) sources: Vec<Source>,
    plain: Http<HttpConnector>,
    secure: OnceLock<Option<Http<HttpsConnector<HttpConnector>>>>,
}

impl Prometheus {
    pub(crate) fn new(sources: Vec<Source>) -> Self {
        Self { sources, plain: builder().build_http(), secure: OnceLock::new() }
    }

    pub(crate) async fn ask(&self, check: &Check, cluster: &str) -> CheckResult {
        // A Cluster's name is a DNS label, so it cannot end a string in the query.
        let query = self.query(&check.source, check.query.replace("${cluster}", cluster));
        let samples =
            tokio::time::timeout(DEADLINE, query).await.unwrap_or_else(|_| Err("Prometheus does not answer".into()));
        let (result, label) = match samples.map(|samples| compare(check, &samples)) {
            Ok(result @ CheckResult::Passed) => (result, "passed"),
            Ok(result @ CheckResult::Failed(_)) => (result, "failed"),
            Ok(result) => (result, "no_data"),
            Err(why) => (CheckResult::NoData(why), "error"),
        };
        metrics::CHECKS.with_label_values(&[check.source.as_str(), label]).inc();
        result
    }

    /// The error does not name the source's address, which tenants have no need to know.
    async fn query(&self, source: &str, query: String) -> Result<Vec<f64>, String> {
        let url = &self.sources.iter().find(|it| it.name == source).ok_or("there is no such source")?.query_url;
        let form = format!("query={}", utf8_percent_encode(&query, NON_ALPHANUMERIC));
        let request = Request::post(url).header(header::CONTENT_TYPE, "application/x-www-form-urlencoded");
        let request = request.body(Full::from(form)).map_err(|error| error.to_string())?;
        let reply = match url.scheme_str() {
            Some("https") => {
                self.secure.get_or_init(secure).as_ref().ok_or("the system has no certificates")?.request(request)
            }
            _ => self.plain.request(request),
        };
        let reply = reply.await.map_err(|error| {
            let cause = std::iter::successors(Some(&error as &dyn std::error::Error), |error| (*error).source()).last();
            format!("Prometheus cannot be reached: {}", cause.unwrap_or(&error))
        })?;
        let status = reply.status();
        let body = Limited::new(reply.into_body(), MAX_REPLY).collect().await;
        let body = body.map_err(|_| "the answer is cut short or larger than 1 MiB")?.to_bytes();
        samples(
            &serde_json::from_slice(&body)
                .map_err(|_| format!("the answer, with HTTP status {status}, is not JSON"))?,
        )
    }
}

/// Queries are seconds apart, so no connection is kept.
fn builder() -> hyper_util::client::legacy::Builder {
    Client::builder(TokioExecutor::new()).pool_max_idle_per_host(0).clone()
}

fn secure() -> Option<Http<HttpsConnector<HttpConnector>>> {
    let tls = Roots::of_system()?.into_client_config().ok()?;
    Some(builder().build(HttpsConnectorBuilder::new().with_tls_config(tls).https_only().enable_http1().build()))
}

/// The values in a reply. One that is no number, such as a histogram, is NaN.
fn samples(reply: &Value) -> Result<Vec<f64>, String> {
    let number = |sample: &Value| sample[1].as_str().and_then(|text| text.parse().ok()).unwrap_or(f64::NAN);
    let data = &reply["data"];
    match (data["resultType"].as_str(), &data["result"]) {
        _ if reply["status"] != "success" => {
            Err(format!("Prometheus says: {}", reply["error"].as_str().unwrap_or("error")))
        }
        (Some("scalar"), sample) => Ok(vec![number(sample)]),
        (Some("vector"), Value::Array(series)) => Ok(series.iter().map(|series| number(&series["value"])).collect()),
        _ => Err("the query must give an instant vector or a scalar".into()),
    }
}

fn compare(check: &Check, samples: &[f64]) -> CheckResult {
    let is_outside =
        |value: &&f64| check.min.is_some_and(|min| **value < min) || check.max.is_some_and(|max| **value > max);
    match samples.iter().find(is_outside) {
        Some(value) => CheckResult::Failed(*value),
        None if samples.is_empty() => CheckResult::NoData("the query gives no data".into()),
        None if samples.iter().any(|value| value.is_nan()) => CheckResult::NoData("the query gives NaN".into()),
        None => CheckResult::Passed,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn result(values: &[&str]) -> CheckResult {
        let series = Vec::from_iter(values.iter().map(|value| json!({"metric": {}, "value": [1.5, value]})));
        let reply = json!({"status": "success", "data": {"resultType": "vector", "result": series}});
        compare(&Check { min: Some(0.0), max: Some(0.01), ..Check::default() }, &samples(&reply).unwrap())
    }

    #[test]
    fn every_sample_must_be_a_number_within_bounds() {
        assert_eq!(result(&["0", "0.01"]), CheckResult::Passed);
        assert_eq!(result(&["0", "NaN", "+Inf"]), CheckResult::Failed(f64::INFINITY));
        assert_eq!(result(&["-1"]), CheckResult::Failed(-1.0));
        assert!(matches!([result(&[]), result(&["0", "NaN"])], [CheckResult::NoData(_), CheckResult::NoData(_)]));
        assert!(samples(&json!({"status": "success", "data": {"resultType": "matrix", "result": []}})).is_err());
    }

    #[test]
    fn a_source_is_a_name_and_a_plain_url() {
        assert_eq!("main=http://p:9090/prom/".parse::<Source>().unwrap().query_url, "http://p:9090/prom/api/v1/query");
        for bad in ["http://p", "=http://p", "main=p:9090", "main=http://u:pw@p", "main=http://p?x=1"] {
            assert!(bad.parse::<Source>().is_err(), "{bad}");
        }
    }
}
