//! Wasmtime as the generated bindings see it.
//!
//! Their `store` flag gives an import its caller's store, which a backtrace needs, as an `Access`.
//! Wasmtime has that type only with its async component model, which makes every call dearer, so
//! this module supplies it.

pub(crate) use wasmtime::*;

pub(crate) mod component {
    use wasmtime::StoreContextMut;
    pub(crate) use wasmtime::component::*;

    pub(crate) struct Access<'a, T: 'static, D: HasData + ?Sized> {
        pub(crate) store: StoreContextMut<'a, T>,
        _data: std::marker::PhantomData<fn(&D)>,
    }

    impl<'a, T, D: HasData + ?Sized> Access<'a, T, D> {
        #[inline]
        pub(crate) fn new(store: StoreContextMut<'a, T>, _: fn(&mut T) -> D::Data<'_>) -> Self {
            Self {
                store,
                _data: std::marker::PhantomData,
            }
        }

        #[inline]
        pub(crate) fn get(&mut self) -> &mut T {
            self.store.data_mut()
        }
    }
}
