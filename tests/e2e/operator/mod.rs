//! What an operator uses: the pages and their login, the commands, and the API's description.

mod commands;
mod doctor;
mod login;
mod openapi;
mod schema;

fn token(server: &nodewell_tests::Server, name: &str) -> String {
    let path = server.state_dir.join(format!("keys/{name}.token"));
    std::fs::read_to_string(path).unwrap().trim().to_owned()
}
