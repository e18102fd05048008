use bulkhead::{Call, Context, Manifest, Method, Plugin, Result, Service, Value};

struct Greeter {
    greeting: String,
}

impl Greeter {
    fn greet(&self, call: Call) -> Result<String> {
        Ok(format!("{}, {}!", self.greeting, call.arguments.get::<String>("name")?))
    }
}

impl Plugin for Greeter {
    fn manifest() -> Manifest<Self> {
        let greet = Method::new("greet", Self::greet)
            .summary("Greets someone by name.")
            .arguments(r#"{"type": "object", "required": ["name"], "properties": {"name": {"type": "string"}}}"#)
            .reply(r#"{"type": "string"}"#);
        Manifest::new("scaffold", env!("CARGO_PKG_VERSION"))
            .config_schema(r#"{"properties": {"greeting": {"type": "string"}}, "additionalProperties": false}"#)
            .provides(Service::new("scaffold", 1).method(greet))
    }

    fn create(_context: Context, config: &Value) -> Result<Self> {
        let greeting: Option<String> = config.get("greeting")?;
        Ok(Self { greeting: greeting.unwrap_or_else(|| "Hello".into()) })
    }
}

bulkhead::export!(Greeter);
