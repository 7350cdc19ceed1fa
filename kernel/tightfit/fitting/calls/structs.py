"""The structs of CPython and NumPy 2 that we read or fill, as their manuals of the C API declare them."""

from ctypes import Structure, c_char, c_char_p, c_int, c_ssize_t, c_void_p

READABLE, WRITABLE = 0x101, 0x501  # NPY_ARRAY_CARRAY_RO: C-contiguous and aligned; NPY_ARRAY_CARRAY

_HEAD = "head", c_char * object.__basicsize__  # PyObject_HEAD, which is longer without the GIL


class ArrayObject(Structure):
    """The start of a PyArrayObject."""

    _fields_ = (
        _HEAD,
        ("data", c_void_p),
        ("nd", c_int),
        ("dimensions", c_void_p),
        ("strides", c_void_p),
        ("base", c_void_p),
        ("descr", c_void_p),
        ("flags", c_int),
    )


class ArrayDescr(Structure):
    """The start of a PyArray_Descr."""

    _fields_ = (
        _HEAD,
        ("typeobj", c_void_p),
        ("kind", c_char),
        ("type", c_char),
        ("byteorder", c_char),
        ("unused", c_char),
        ("type_num", c_int),
    )


class MethodDef(Structure):
    """A PyMethodDef."""

    _fields_ = (("ml_name", c_char_p), ("ml_meth", c_void_p), ("ml_flags", c_int), ("ml_doc", c_char_p))


class MemberDef(Structure):
    """A PyMemberDef."""

    _fields_ = (
        ("name", c_char_p),
        ("type", c_int),
        ("offset", c_ssize_t),
        ("flags", c_int),
        ("doc", c_char_p),
    )
