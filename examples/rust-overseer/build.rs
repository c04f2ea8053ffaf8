//! Generates the messages and the service from `game.proto`. It needs `protoc`.

const FOLDER: &str = "../../proto/oversight_protocol/v1";

fn main() -> std::io::Result<()> {
    let proto = format!("{FOLDER}/game.proto");
    println!("cargo::rerun-if-changed={proto}");
    tonic_prost_build::configure()
        .build_client(false)
        .compile_protos(&[proto.as_str()], &[FOLDER])
}
