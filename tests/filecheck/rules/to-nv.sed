# Turns a test of KHR matrices into the same test of NV ones.
s/spirv\.coopmatrix<\(.*\), Matrix[A-Za-z]*>/spirv.NV.coopmatrix<\1>/
s/spirv\.KHR\./spirv.NV./
