//! Compiles the schema, and derives the JSON form of facts and checks from it.

use std::error::Error;
use std::fs;

use protox::prost_reflect::{DescriptorPool, FileDescriptor, Kind};
use tonic_prost_build::Builder;

const SCHEMA: &str = "schema";
const PACKAGE: &str = "schema/nodewell/v1";

/// Files whose messages are never shown as JSON.
const WIRE_ONLY: [&str; 2] = ["nodewell/v1/fleet.proto", "nodewell/v1/memory.proto"];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={SCHEMA}");
    let mut files = fs::read_dir(PACKAGE)?
        .map(|entry| Ok(entry?.path()))
        .collect::<std::io::Result<Vec<_>>>()?;
    files.sort();
    let descriptors = protox::compile(files, [SCHEMA])?;

    let mut builder = tonic_prost_build::configure()
        .build_server(std::env::var_os("CARGO_FEATURE_SERVER").is_some())
        .build_transport(false)
        .btree_map(".");
    for file in DescriptorPool::from_file_descriptor_set(descriptors.clone())?.files() {
        if !WIRE_ONLY.contains(&file.name()) {
            builder = with_json(builder, &file);
            if std::env::var_os("CARGO_FEATURE_JSON_SCHEMA").is_some() {
                builder = with_json_schema(builder, &file);
            }
        }
    }
    Ok(builder.compile_fds(descriptors)?)
}

/// Enums are written by name, and what is absent is left out.
fn with_json(mut builder: Builder, file: &FileDescriptor) -> Builder {
    let derive = "#[derive(serde::Serialize, serde::Deserialize)]";
    let path = |name: &str| format!(".{name}");
    for item in file.enums() {
        let attribute = format!(
            "{derive} #[serde(rename_all = \"snake_case\")] \
             #[derive(strum::IntoStaticStr, strum::EnumString)] \
             #[strum(serialize_all = \"snake_case\")]"
        );
        builder = builder.enum_attribute(path(item.full_name()), attribute);
    }
    // A `Value` is written as a bare number, string or boolean, by hand.
    for message in file.messages().filter(|message| message.name() != "Value") {
        let attribute = format!("{derive} #[serde(default)]");
        builder = builder.message_attribute(path(message.full_name()), attribute);
        for field in message.fields() {
            let attribute = match field.kind() {
                Kind::Enum(item) => format!(
                    "#[serde(serialize_with = \"crate::json::write_enum::<{0}, _>\", \
                     deserialize_with = \"crate::json::read_enum::<{0}, _>\")]",
                    item.name()
                ),
                _ if field.supports_presence() => {
                    "#[serde(skip_serializing_if = \"Option::is_none\")]".to_owned()
                }
                _ => continue,
            };
            builder = builder.field_attribute(path(field.full_name()), attribute);
        }
    }
    builder
}

/// The API describes checks field by field, and of the facts only their enums.
fn with_json_schema(mut builder: Builder, file: &FileDescriptor) -> Builder {
    let derive = "#[derive(schemars::JsonSchema)]";
    for item in file.enums() {
        builder = builder.enum_attribute(format!(".{}", item.full_name()), derive);
    }
    if file.name() != "nodewell/v1/check.proto" {
        return builder;
    }
    for message in file.messages().filter(|message| message.name() != "Value") {
        builder = builder.message_attribute(format!(".{}", message.full_name()), derive);
        for field in message.fields() {
            let written_as = match field.kind() {
                Kind::Enum(item) => item.name().to_owned(),
                _ if field.name() == "evidence" => "crate::schema::Evidence".to_owned(),
                _ => continue,
            };
            let attribute = format!("#[schemars(with = \"{written_as}\")]");
            builder = builder.field_attribute(format!(".{}", field.full_name()), attribute);
        }
    }
    builder
}
