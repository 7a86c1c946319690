#include "transform/Effects.h"
