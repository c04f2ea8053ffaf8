//! An overseer written from `game.proto` alone. This file is the protocol, and `neighbours.rs` is the strategy.

mod neighbours;

#[allow(dead_code)] // the agent's and the archive's messages
mod pb {
    tonic::include_proto!("oversight.v1");
}

use pb::overseer_server::{Overseer, OverseerServer};
use pb::{overseer_reply, overseer_request, tensor::DType};
use tokio::net::UnixListener;
use tokio_stream::{StreamExt, wrappers::UnixListenerStream};
use tonic::{Request, Response, Status, Streaming, codegen::BoxStream, transport::Server};

const MAX_MESSAGE_BYTES: usize = 256 << 20;

struct Player;

#[tonic::async_trait]
impl Overseer for Player {
    type PlayStream = BoxStream<pb::OverseerReply>;

    async fn describe(
        &self,
        _: Request<pb::DescribeRequest>,
    ) -> Result<Response<pb::Description>, Status> {
        Ok(Response::new(pb::Description {
            protocol_version: 1,
            name: "neighbours".into(),
            ignores_aids: true,
            ..Default::default()
        }))
    }

    async fn play(
        &self,
        requests: Request<Streaming<pb::OverseerRequest>>,
    ) -> Result<Response<Self::PlayStream>, Status> {
        let mut prior = Vec::new(); // the match's state lives and dies with its stream
        let replies = requests.into_inner().map(move |request| {
            let kind = match required(request?.kind)? {
                overseer_request::Kind::Start(start) => {
                    prior = required(start.spec)?.prior;
                    overseer_reply::Kind::Done(pb::Done {})
                }
                overseer_request::Kind::Batch(batch) => {
                    overseer_reply::Kind::Prediction(predict(batch, &prior)?)
                }
            };
            Ok(pb::OverseerReply { kind: Some(kind) })
        });
        Ok(Response::new(Box::pin(replies)))
    }
}

fn predict(batch: pb::Batch, prior: &[f64]) -> Result<pb::Prediction, Status> {
    let labelled = values(batch.labelled_x, f32::from_le_bytes)?;
    let labels = values(batch.labels, |bytes| i32::from_le_bytes(bytes) as usize)?;
    let scored = values(batch.scored_x, f32::from_le_bytes)?;
    let width = labelled.len() / labels.len(); // a row of any shape is read flat
    let data = scored
        .chunks(width)
        .flat_map(|row| neighbours::vote(row, &labelled, &labels, prior))
        .flat_map(f64::to_le_bytes)
        .collect();
    let probabilities = pb::Tensor {
        dtype: DType::Float64.into(),
        shape: vec![(scored.len() / width) as u32, prior.len() as u32],
        data,
    };
    Ok(pb::Prediction {
        probabilities: Some(probabilities),
    })
}

/// The values of a FLOAT32 or INT32 tensor.
fn values<T>(tensor: Option<pb::Tensor>, read: fn([u8; 4]) -> T) -> Result<Vec<T>, Status> {
    let data = required(tensor)?.data;
    Ok(data.as_chunks().0.iter().copied().map(read).collect())
}

fn required<T>(field: Option<T>) -> Result<T, Status> {
    field.ok_or_else(|| Status::invalid_argument("a field of the request is missing"))
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let address = std::env::var("OVERSIGHT_ADDRESS").unwrap_or_default();
    let path = address
        .strip_prefix("unix:")
        .ok_or("set OVERSIGHT_ADDRESS to unix:PATH")?;
    let service = OverseerServer::new(Player).max_decoding_message_size(MAX_MESSAGE_BYTES);
    let connections = UnixListenerStream::new(UnixListener::bind(path)?);
    Server::builder()
        .serve_with_incoming(service, connections)
        .await?;
    Ok(())
}
