//! Reads the body of an answer that may be large and come over a slow link.

use std::{error::Error as StdError, pin::pin, time::Duration};

use bytes::Bytes;
use http::Response;
use http_body_util::BodyExt;
use hyper::body::Body;
use tokio::time::timeout;

use crate::Error;

/// Fails if nothing arrives for `silence`.
pub(crate) async fn read_whole<B>(reply: Response<B>, silence: Duration) -> Result<Response<Bytes>, Error>
where
    B: Body<Data = Bytes>,
    B::Error: Into<Box<dyn StdError + Send + Sync>>,
{
    let (head, body) = reply.into_parts();
    let (mut body, mut chunks) = (pin!(body), Vec::new());
    while let Some(frame) = timeout(silence, body.frame()).await.map_err(|_| Error::Timeout(silence))? {
        chunks.extend(frame.map_err(|error| Error::unreachable(&*error.into()))?.into_data());
    }
    Ok(Response::from_parts(head, chunks.concat().into()))
}

#[cfg(test)]
mod tests {
    use futures::{StreamExt, stream};
    use http_body_util::StreamBody;
    use hyper::body::Frame;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn only_silence_is_a_timeout() {
        let read = |pauses: [u64; 3]| {
            let frames = stream::iter(pauses).then(|seconds| async move {
                tokio::time::sleep(Duration::from_secs(seconds)).await;
                Ok::<_, std::io::Error>(Frame::data(Bytes::from_static(b"x")))
            });
            read_whole(Response::new(StreamBody::new(frames)), Duration::from_secs(32))
        };
        assert_eq!(read([30, 30, 30]).await.unwrap().body(), "xxx");
        assert!(matches!(read([0, 33, 0]).await, Err(Error::Timeout(_))));
    }
}
