//! The examples do what they say, and so do the environment variables under them.

mod chat;
mod echo;
mod environment;
mod game;
mod hello;
mod log;
mod program;
