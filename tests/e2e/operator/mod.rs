//! What an operator uses: the pages and their login, the commands, and the API's description.

mod access;
mod commands;
mod doctor;
mod login;
mod openapi;
mod resume;
mod schema;
mod secret_prompt;
mod settings;
