// The named parameters of a kernel's shape.
#pragma once

#include "ir/Settings.h"

#include <vector>

namespace costream::driver {

std::vector<std::string_view> parameterNames();

/// Takes "NAME=VALUE". Fails as wrong usage unless that is one of the parameter's values.
void setParameter(std::string_view assignment, ShapeWishes &wishes);

} // namespace costream::driver
