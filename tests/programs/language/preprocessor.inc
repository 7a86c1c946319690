#pragma once
int included = 7;
