//! `#[native]`: reads an Ecko function's name, parameters, types and documentation off a Rust one.

use proc_macro::TokenStream;
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::{Attribute, FnArg, GenericArgument, Ident, ItemFn, LitStr, Pat, PathArguments, Type};

/// Declares a native. Beside `fn read` it adds `static READ: Native`, so `Native` must be in scope.
///
/// - A first parameter called `vm` receives the `&mut Vm`.
/// - The others are of any type that implements `Argument`. An `Option` may be left out.
/// - `#[named]` on an `Option` makes it an option that is only passed by name. These follow the
///   positional parameters.
/// - `#[rest]` on a last `&[Value]` takes all further positional arguments.
/// - The result is anything that converts to a `Value`, or a `Result` of it.
///
/// Options: `module = "fs"`; `name = "match"` where Rust cannot use the name; `needs = Net` for a
/// capability that is checked before the call; `explains` to have the source and variables of a
/// falsy first argument kept for `Vm::take_explanation`; `pure` for a quick function of one or
/// two arguments that takes no `vm` and has no effects, so that it can be part of a fused expression.
///
/// `bulk` is for a function with no effects that can run long without a checkpoint: see
/// `Vm::in_bulk`. It is taken to do so if an argument is bulky, or with `bulk = test`, if
/// `test(&arguments)` says so.
#[proc_macro_attribute]
pub fn native(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let mut options = Options::default();
    let parser = syn::meta::parser(|meta| options.read(&meta));
    syn::parse_macro_input!(arguments with parser);
    let function = syn::parse_macro_input!(item as ItemFn);
    expand(options, function).unwrap_or_else(syn::Error::into_compile_error).into()
}

#[derive(Default)]
struct Options {
    module: Option<LitStr>,
    name: Option<LitStr>,
    needs: Option<Ident>,
    explains: bool,
    pure: bool,
    bulk: Option<syn::Path>,
}

impl Options {
    fn read(&mut self, meta: &syn::meta::ParseNestedMeta) -> syn::Result<()> {
        match meta.path.require_ident()?.to_string().as_str() {
            "module" => self.module = Some(meta.value()?.parse()?),
            "name" => self.name = Some(meta.value()?.parse()?),
            "needs" => self.needs = Some(meta.value()?.parse()?),
            "explains" => self.explains = true,
            "pure" => self.pure = true,
            "bulk" if meta.input.peek(syn::Token![=]) => self.bulk = Some(meta.value()?.parse()?),
            "bulk" => self.bulk = Some(syn::parse_quote!(Native::any_is_bulky)),
            _ => {
                let options = "`module`, `name`, `needs`, `explains`, `pure` or `bulk`";
                return Err(meta.error(format!("expected {options}")));
            }
        }
        Ok(())
    }
}

fn expand(options: Options, mut function: ItemFn) -> syn::Result<proc_macro2::TokenStream> {
    let rust_name = function.sig.ident.clone();
    let own_name = options.name.map_or_else(|| rust_name.unraw().to_string(), |name| name.value());
    let name = match options.module {
        Some(module) => format!("{}.{own_name}", module.value()),
        None => own_name,
    };

    let (mut parameters, mut passed) = (Vec::new(), Vec::new());
    for input in &mut function.sig.inputs {
        let FnArg::Typed(input) = input else {
            return Err(syn::Error::new_spanned(input, "a native has no `self`"));
        };
        let Pat::Ident(pattern) = &*input.pat else {
            return Err(syn::Error::new_spanned(&input.pat, "expected a plain name"));
        };
        let label = pattern.ident.unraw().to_string();
        let label = label.trim_start_matches('_');
        let kind = &input.ty;
        if label == "vm" {
            passed.push(quote!(_vm));
        } else if remove_marker(&mut input.attrs, "rest") {
            parameters.push(quote!(Native::rest(#label)));
            passed.push(quote!(_arguments.rest()));
        } else {
            let named = remove_marker(&mut input.attrs, "named");
            parameters.push(quote!(Native::parameter::<#kind>(#label, #named)));
            passed.push(quote!(_arguments.next_as()?));
        }
    }

    let returns = match &function.sig.output {
        syn::ReturnType::Default => "Null".to_owned(),
        syn::ReturnType::Type(_, kind) => ecko_type(kind),
    };
    let doc = documentation(&function.attrs);
    let needs = options.needs.map(|needs| {
        let capability = format_ident!("{}", needs.to_string().to_uppercase());
        quote!(.needs(Native::#capability))
    });
    let explains = options.explains.then(|| quote!(.explains()));
    let visibility = &function.vis;
    let constant = format_ident!("{}", rust_name.unraw().to_string().to_uppercase());
    let inline = options.pure.then(|| quote!(#[inline(always)]));
    let run = quote!(#[inline(always)] |mut _arguments| Native::finish(#rust_name(#(#passed),*)));
    let pure = options.pure.then(|| {
        quote!(.pure(
            |a| #constant.call_borrowed(a, None, #run),
            |a, b| #constant.call_borrowed(a, Some(b), #run),
        ))
    });
    let mut run = quote!(|_vm, _given| {
        let mut _arguments = _given.reader(&#constant);
        Native::finish(#rust_name(#(#passed),*))
    });
    if let Some(is_long) = options.bulk {
        run = quote!(|_vm, _given| Native::run_in_bulk(_vm, _given, #is_long, #run));
    }
    Ok(quote! {
        #inline
        #function
        #[doc = #name]
        #visibility static #constant: Native = Native::new(
            #name,
            &[#(#parameters),*],
            #returns,
            #doc,
            #run,
        ) #needs #explains #pure;
    })
}

fn remove_marker(attributes: &mut Vec<Attribute>, marker: &str) -> bool {
    let before = attributes.len();
    attributes.retain(|attribute| !attribute.path().is_ident(marker));
    attributes.len() < before
}

fn documentation(attributes: &[Attribute]) -> String {
    let lines = attributes.iter().filter(|attribute| attribute.path().is_ident("doc"));
    let lines =
        lines.filter_map(|attribute| match &attribute.meta.require_name_value().ok()?.value {
            syn::Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(text), .. }) => Some(text.value()),
            _ => None,
        });
    lines.map(|line| format!("{}\n", line.strip_prefix(' ').unwrap_or(&line))).collect()
}

/// How the reference spells a Rust result type.
fn ecko_type(kind: &Type) -> String {
    let segment = match kind {
        Type::Reference(reference) => return ecko_type(&reference.elem),
        Type::Path(path) if !path.path.segments.is_empty() => {
            &path.path.segments[path.path.segments.len() - 1]
        }
        _ => return "Null".to_owned(),
    };
    let inner = match &segment.arguments {
        PathArguments::AngleBracketed(arguments) => match arguments.args.first() {
            Some(GenericArgument::Type(inner)) => ecko_type(inner),
            _ => String::new(),
        },
        _ => String::new(),
    };
    match segment.ident.to_string().as_str() {
        "Result" | "Arc" => inner,
        "Option" if inner == "Any" => inner,
        "Option" => format!("{inner}?"),
        "i64" | "usize" => "Int".to_owned(),
        "f64" => "Float".to_owned(),
        "bool" => "Bool".to_owned(),
        "Str" | "str" => "String".to_owned(),
        "Value" => "Any".to_owned(),
        other => other.to_owned(),
    }
}
