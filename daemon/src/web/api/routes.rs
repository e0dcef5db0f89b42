//! The table of routes. Whatever is served is also described, as OpenAPI, from its own types.

use std::sync::Arc;

use axum::extract::rejection::{PathRejection, QueryRejection};
use axum::extract::{DefaultBodyLimit, Path, Query};
use axum::handler::Handler;
use axum::http::{Method, StatusCode};
use axum::routing::{get, on};
use axum::{Json, Router};
use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::{Answer, Captures, Refusal, RequestedSession};
use crate::storage::session::Session;

const LARGEST_JSON_BODY: usize = 1 << 20;

pub(super) struct Routes {
    router: Router<Arc<Captures>>,
    paths: Map<String, Value>,
    schemas: SchemaGenerator,
}

/// What a route takes and gives, where its handler's type does not say.
pub(super) struct Operation {
    method: Method,
    path: &'static str,
    entry: Value,
}

impl Routes {
    pub fn new() -> Self {
        let settings = SchemaSettings::draft2020_12().with(|own| own.definitions_path = "/components/schemas".into());
        Self { router: Router::new(), paths: Map::new(), schemas: settings.for_serialize().into_generator() }
    }

    /// A GET whose `answer` runs off the server's thread, since it may read the disk.
    pub fn read<P, Q, T>(mut self, path: &'static str, summary: &str, answer: fn(&Session, P, Q) -> Answer<T>) -> Self
    where
        P: DeserializeOwned + JsonSchema + Send + 'static,
        Q: DeserializeOwned + JsonSchema + Send + 'static,
        T: Serialize + JsonSchema + Send + 'static,
    {
        let gives = self.json::<T>();
        let operation = Operation::new::<P, Q>(Method::GET, path, summary).gives(StatusCode::OK, gives);
        let handler = async move |RequestedSession(session),
                                  path: Result<Path<P>, PathRejection>,
                                  query: Result<Query<Q>, QueryRejection>| {
            let (Path(path), Query(query)) = (path?, query?);
            tokio::task::spawn_blocking(move || answer(&session, path, query).map(Json)).await?
        };
        self.serve(operation, handler)
    }

    pub fn serve<T: 'static>(mut self, operation: Operation, handler: impl Handler<T, Arc<Captures>>) -> Self {
        let Operation { method, path, mut entry } = operation;
        entry["responses"]["default"] = json!({"description": "Why it was refused", "content": self.json::<Refusal>()});
        self.paths.entry(path).or_insert(Value::Null)[method.as_str().to_lowercase()] = entry;
        self.router = self.router.route(path, on(method.try_into().expect("the method is a usual one"), handler));
        self
    }

    /// The content of a body of this type.
    pub fn json<T: JsonSchema>(&mut self) -> Value {
        json!({"application/json": {"schema": self.schemas.subschema_for::<T>()}})
    }

    pub fn into_router(mut self) -> Router<Arc<Captures>> {
        let document = json!({
            "openapi": "3.1.0",
            "info": {"title": "dropscope", "version": env!("CARGO_PKG_VERSION")},
            "servers": [{"url": "/api/v1"}],
            "security": [{}, {"token": []}],
            "paths": self.paths,
            "components": {
                "schemas": self.schemas.take_definitions(true),
                "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            },
        });
        (self.router.route("/openapi.json", get(async move || Json(document))))
            .fallback(async || Refusal::not_found("there is no such route"))
            .layer(DefaultBodyLimit::max(LARGEST_JSON_BODY))
    }
}

impl Operation {
    /// `P` is the type of the path's parameter, or a tuple of them, and `Q` that of the query.
    pub fn new<P: JsonSchema, Q: JsonSchema>(method: Method, path: &'static str, summary: &str) -> Self {
        let inline = &mut SchemaSettings::draft2020_12().with(|own| own.inline_subschemas = true).into_generator();
        let (of_path, of_query) = (P::json_schema(inline).to_value(), Q::json_schema(inline).to_value());
        let names = path.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'));
        let in_path = names.enumerate().map(|(place, name)| {
            let schema = of_path["prefixItems"].get(place).unwrap_or(&of_path);
            json!({"name": name, "in": "path", "required": true, "schema": schema})
        });
        let is_required =
            |name: &str| of_query["required"].as_array().is_some_and(|names| names.contains(&name.into()));
        let in_query = of_query["properties"].as_object().into_iter().flatten().map(
            |(name, schema)| json!({"name": name, "in": "query", "required": is_required(name), "schema": schema}),
        );
        let capture = json!({
            "name": "capture",
            "in": "query",
            "schema": {"type": "integer", "minimum": 0, "description": "An open capture's id or key; 0 unless told."},
        });
        let parameters = Vec::from_iter(in_path.chain(in_query).chain([capture]));
        Self { method, path, entry: json!({"summary": summary, "parameters": parameters}) }
    }

    pub fn takes(mut self, content: Value) -> Self {
        self.entry["requestBody"] = json!({"required": true, "content": content});
        self
    }

    pub fn gives(mut self, status: StatusCode, content: Value) -> Self {
        self.entry["responses"][status.as_str()] =
            json!({"description": status.canonical_reason(), "content": content});
        self
    }
}
