//! `#[derive(Data)]`, which `wasmpi-sdk` re-exports and documents.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Data, DeriveInput, Error, parse_macro_input, parse_quote};

/// Describes a struct to MPI, field by field. The `Data` trait has an example.
#[proc_macro_derive(Data)]
pub fn derive_data(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    let input = parse_macro_input!(input as DeriveInput);
    expand(input)
        .unwrap_or_else(Error::into_compile_error)
        .into()
}

fn expand(mut input: DeriveInput) -> syn::Result<TokenStream> {
    let name = &input.ident;
    let fields = match &input.data {
        Data::Struct(structure) if !structure.fields.is_empty() => &structure.fields,
        _ => {
            let message = "only a struct with fields can derive `Data`; \
                           send any other value with `send_serialized`";
            return Err(Error::new_spanned(name, message));
        }
    };
    let members = fields.members();
    let types: Vec<_> = fields.iter().map(|field| &field.ty).collect();
    let support = quote!(::wasmpi_sdk::derived);

    let bounds = &mut input.generics.make_where_clause().predicates;
    for field in &types {
        bounds.push(parse_quote!(#field: #support::Field));
    }
    bounds.push(parse_quote!(Self: ::core::marker::Copy + 'static));
    let (parameters, arguments, bounds) = input.generics.split_for_impl();

    // Any bits are valid for each field, so they are for the struct.
    Ok(quote! {
        #[automatically_derived]
        unsafe impl #parameters ::wasmpi_sdk::Data for #name #arguments #bounds {
            const SIZE: usize = 0 #(+ <#types as #support::Field>::BYTES)*;

            #[inline]
            fn handle() -> u32 {
                ::std::thread_local! {
                    static KNOWN: #support::Known = const { #support::Known::new(::std::vec::Vec::new()) };
                }
                #support::handle::<Self>(&KNOWN, || ::std::vec![
                    #(#support::field::<#types>(::core::mem::offset_of!(Self, #members))),*
                ])
            }
        }
    })
}
